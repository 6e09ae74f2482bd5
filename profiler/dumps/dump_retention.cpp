#include "profiler/dumps/dump_retention.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <functional>
#include <span>
#include <utility>

#include "profiler/output/earlier_runs.h"
#include "profiler/output/paths.h"

namespace heapbuddy {
namespace {

// What the module puts after a log's name to name a dump.
constexpr const char* kDumpSuffixes =
    "?(.@(finished|terminated|crashed)-+([0-9])).+([0-9])?(.earlier-+([0-9])).heap?(.partial)";

std::string name_of_file(const std::string& path) { return path.substr(path.rfind('/') + 1); }

// LOG, from LOG.N.heap.
std::string log_of_dump(const std::string& path) {
  return path.substr(0, path.rfind('.', path.rfind('.') - 1));
}

}  // namespace

DumpRetention::DumpRetention(const Settings& settings, const Process& process,
                             const RunClock& clock, std::string log_path)
    : settings_(settings), process_(process), clock_(clock), log_path_(std::move(log_path)) {}

std::optional<uint64_t> DumpRetention::add(uint64_t number, const std::string& path, bool is_peak) {
  if (is_peak) {
    const std::string replaced = std::exchange(peak_path_, path);
    if (!replaced.empty()) unlink(replaced.c_str());
  }
  if (!settings_.kept_dumps) return std::nullopt;
  if (!is_peak && std::exchange(has_first_, true)) latest_.push_back({number, path});

  std::optional<uint64_t> removed;
  if (latest_.size() > *settings_.kept_dumps) {
    // The user may have put another file there since.
    const std::optional<DumpHeader> oldest = dump_at(latest_.front().path);
    if (oldest && oldest->is_of(process_) && unlink(latest_.front().path.c_str()) == 0) {
      removed = latest_.front().number;
    }
    latest_.pop_front();
  }
  trim_earlier_runs(*settings_.kept_dumps - latest_.size());
  return removed;
}

void DumpRetention::trim_earlier_runs(uint64_t room) const {
  const std::string folder = log_path_.substr(0, log_path_.rfind('/') + 1);
  std::vector<EarlierDump> dumps;
  for (const std::string& name : names_in(folder)) {
    if (!name.ends_with(".heap") && !name.ends_with(".heap.partial")) continue;
    const std::string path = folder + name;
    const std::optional<DumpHeader> header = dump_at(path);
    if (!header || !is_of_ended_run(folder, name, *header)) continue;
    if (name.ends_with(".partial")) {
      unlink(path.c_str());
    } else {
      dumps.push_back({*header, path});
    }
  }
  spare_long_runs(dumps);
  std::ranges::sort(dumps, std::greater(), [](const EarlierDump& dump) {
    return std::pair(dump.header.start_unix_us, dump.header.number);
  });
  for (const EarlierDump& dump : std::span(dumps).subspan(std::min<uint64_t>(room, dumps.size()))) {
    unlink(dump.path.c_str());
  }
}

void DumpRetention::spare_long_runs(std::vector<EarlierDump>& dumps) const {
  std::vector<RecordedRun> runs;
  for (const auto& [header, path] : dumps) {
    const std::optional<RecordedRun> run = run_at(log_of_dump(path));
    if (run && header.is_of(run->process) &&
        std::ranges::count(runs, run->log, &RecordedRun::log) == 0) {
      runs.push_back(*run);
    }
  }
  sort_by_start(runs);
  runs.push_back({log_path_, process_, clock_.now_us()});
  for (const RecordedRun* run : long_runs(runs)) {
    std::erase_if(dumps, [&](const EarlierDump& dump) { return dump.header.is_of(run->process); });
  }
}

// A dump's header has the pid and the start of its run, which give the name of that run's log.
bool DumpRetention::is_of_ended_run(const std::string& folder, const std::string& name,
                                    const DumpHeader& header) const {
  if (header.is_of(process_)) return false;
  Process run;
  run.pid = header.pid;
  run.start_unix_us = header.start_unix_us;
  const std::string usual = name_of_file(expand_path(settings_.path, run));
  for (const std::string& log : {usual + "." + std::to_string(run.pid), usual}) {
    if (name.starts_with(log) && fnmatch(kDumpSuffixes, &name[log.size()], FNM_EXTMATCH) == 0) {
      return folder + log == log_path_ || !is_being_recorded(folder + log);
    }
  }
  return false;
}

}  // namespace heapbuddy
