#include "profiler/output/earlier_runs.h"

#include <fnmatch.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdio>
#include <cstdlib>

#include "libheapbuddy/base/quantities.h"
#include "profiler/output/paths.h"

namespace heapbuddy {
namespace {

using Outcome = RecordedRun::Outcome;

constexpr size_t kMaxEarlierRuns = 4;

// By Outcome.
constexpr std::array kLabels = {".finished-", ".terminated-", ".crashed-"};
constexpr const char* kDumpSuffix = ".+([0-9]).heap?(.partial)";

// What follows `path` in the paths of the files beside it, where that fits the pattern.
std::vector<std::string> suffixes_beside(const std::string& path, const std::string& pattern) {
  const size_t name_start = path.rfind('/') + 1;
  const std::string own_name = path.substr(name_start);
  std::vector<std::string> suffixes;
  for (const std::string& name : names_in(path.substr(0, name_start) + ".")) {
    if (name.starts_with(own_name) &&
        fnmatch(pattern.c_str(), &name[own_name.size()], FNM_EXTMATCH) == 0) {
      suffixes.push_back(name.substr(own_name.size()));
    }
  }
  return suffixes;
}

// The suffixes of the files that the run wrote beside its log.
std::vector<std::string> companions_of(const RecordedRun& run) {
  if (run.is_classic) return {".types"};
  std::vector<std::string> suffixes = suffixes_beside(run.log, kDumpSuffix);
  std::erase_if(suffixes, [&](const std::string& suffix) {
    const std::optional<DumpHeader> dump = dump_at(run.log + suffix);
    return !dump || !dump->is_of(run.process);
  });
  return suffixes;
}

// One more than any file has, so that the highest number is always the latest.
std::string next_name(const std::string& stem) {
  uint64_t highest = 0;
  for (const std::string& suffix : suffixes_beside(stem, "[0-9]*")) {
    highest = std::max<uint64_t>(highest, std::strtoull(suffix.c_str(), nullptr, 10));
  }
  uint64_t number = highest + 1;
  while (is_taken(stem + std::to_string(number))) ++number;  // if the folder cannot be listed
  return stem + std::to_string(number);
}

// The oldest first. `latest` is last whatever the clock said.
std::vector<RecordedRun> list_runs(const std::string& path, const RecordedRun& latest) {
  std::vector<RecordedRun> runs;
  for (const char* label : kLabels) {
    const std::string stem = path + label;
    for (const std::string& number : suffixes_beside(stem, "+([0-9])")) {
      const std::string log = stem + number;
      if (log == latest.log || is_link(log) || is_being_recorded(log)) continue;
      if (std::optional<RecordedRun> run = run_at(log)) runs.push_back(std::move(*run));
    }
  }
  sort_by_start(runs);
  runs.push_back(latest);
  return runs;
}

// In the order of their worth. A short run that finished is worth keeping only as the latest.
std::vector<const RecordedRun*> choose_kept(const std::vector<RecordedRun>& runs) {
  std::vector<const RecordedRun*> kept;
  const auto keep = [&](const RecordedRun* run) {
    if (kept.size() < kMaxEarlierRuns && std::ranges::count(kept, run) == 0) kept.push_back(run);
  };
  keep(&runs.back());
  keep(&*std::ranges::max_element(runs, {}, &RecordedRun::duration_us));
  std::ranges::for_each(long_runs(runs), keep);
  for (const Outcome outcome : {Outcome::kCrashed, Outcome::kTerminated}) {
    for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
      if (run->outcome == outcome) keep(&*run);
    }
  }
  return kept;
}

void delete_surplus(const std::vector<RecordedRun>& runs) {
  const std::vector<const RecordedRun*> kept = choose_kept(runs);
  for (const RecordedRun& run : runs) {
    if (std::ranges::count(kept, &run) != 0) continue;
    // The log goes last, as it is what tells that the other files are ours.
    for (const std::string& suffix : companions_of(run)) unlink((run.log + suffix).c_str());
    unlink(run.log.c_str());
  }
}

}  // namespace

std::optional<std::string> set_aside(const RecordedRun& run) {
  // A link stays, so that the new log is written where it leads.
  const std::string path = is_link(run.log) ? resolved_path(run.log) : run.log;
  RecordedRun moved = run;
  moved.log = next_name(path + kLabels.at(static_cast<size_t>(run.outcome)));
  if (rename(path.c_str(), moved.log.c_str()) != 0) return std::nullopt;
  // A link such as /dev/stdout follows its file to any name.
  if (is_same_file(run.log, moved.log)) {
    rename(moved.log.c_str(), path.c_str());
    errno = EBUSY;
    return std::nullopt;
  }
  for (const std::string& suffix : companions_of(run)) {
    if (suffix.ends_with(".partial")) {
      unlink((run.log + suffix).c_str());
    } else {
      rename((run.log + suffix).c_str(), (moved.log + suffix).c_str());
    }
  }
  delete_surplus(list_runs(path, moved));
  return moved.log;
}

std::vector<const RecordedRun*> long_runs(const std::vector<RecordedRun>& runs) {
  // Failed starts differ among themselves by large factors. This keeps one that took seconds from
  // standing out more than a real run.
  constexpr uint64_t kStartUpUs = 60'000'000;
  const RecordedRun* longest = nullptr;
  const RecordedRun* outstanding = nullptr;
  double longest_lead = 0;
  double outstanding_lead = 0;
  uint64_t later_us = runs.back().duration_us;
  for (auto run = runs.rbegin(); run != runs.rend(); ++run) {
    if (run->duration_us / 2 > later_us) {
      if (longest_lead > outstanding_lead) {
        outstanding = longest;
        outstanding_lead = longest_lead;
      }
      longest = &*run;
      longest_lead = share_of(run->duration_us, later_us + kStartUpUs);
    }
    later_us = std::max(later_us, run->duration_us);
  }
  std::vector<const RecordedRun*> found = {longest, outstanding};
  std::erase(found, nullptr);
  return found;
}

void sort_by_start(std::vector<RecordedRun>& runs) {
  std::ranges::sort(runs, {}, [](const RecordedRun& run) { return run.process.start_unix_us; });
}

}  // namespace heapbuddy
