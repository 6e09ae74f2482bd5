#include "libheapbuddy/model/dump_files.h"

#include <dirent.h>
#include <fmt/core.h>
#include <fmt/format.h>

#include <map>
#include <memory>

#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/read/input.h"

namespace heapbuddy {
namespace {

std::optional<DumpHeader> header_of(const std::string& path) {
  try {
    return DumpHeader::decode(Input(path).peek(DumpHeader::kBytes));
  } catch (const Error&) {
    // An unreadable file in the log's folder is not one of its dumps.
    return std::nullopt;
  }
}

std::string usual_path(const Profile& profile, uint64_t number) {
  return fmt::format("{}.{}.heap", profile.path, number);
}

// By number. The log may lag behind its dumps, so it is not asked which there are.
std::map<uint64_t, std::string> dumps_beside(const Profile& profile) {
  const std::string folder = profile.path.substr(0, profile.path.rfind('/') + 1);
  std::map<uint64_t, std::string> dumps;
  const auto consider = [&](const std::string& path) {
    const std::optional<DumpHeader> header = header_of(path);
    if (!header || !header->whole || !header->is_of(profile.process)) return;
    std::string& known = dumps[header->number];
    if (known.empty() || path == usual_path(profile, header->number)) known = path;
  };
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir((folder + ".").c_str()), closedir);
  while (const dirent* entry = listing ? readdir(listing.get()) : nullptr) {
    const std::string name = entry->d_name;
    if (name.ends_with(".heap") || name.ends_with(".heap.gz") || name.ends_with(".heap.zst")) {
      consider(folder + name);
    }
  }
  return dumps;
}

std::string why_missing(const Profile& profile, uint64_t number) {
  const std::string path = usual_path(profile, number);
  return fmt::format("{} {}", path,
                     header_of(path) ? "belongs to another run" : "is missing or damaged");
}

[[noreturn]] void refuse_without_dump(const Profile& profile) {
  if (profile.format.is_mlpd) require_live(profile, "a report of the heap");
  if (!profile.dumps.empty()) {
    throw Error(fmt::format("{}: its heap dump {}", profile.path,
                            why_missing(profile, profile.dumps.back().number)));
  }
  throw Error(fmt::format("{}: no heap dump; {}", profile.path,
                          profile.state == LogState::kRunning
                              ? fmt::format("take one with 'heap-buddy snapshot {}'", profile.path)
                              : "record with dump=exit, as 'heap-buddy run' does"));
}

// The log profiler keeps its heaps inside its file.
std::optional<uint64_t> find_heapshot(const Profile& profile, std::optional<uint64_t> number) {
  if (profile.dumps.empty()) return std::nullopt;
  const uint64_t latest = profile.dumps.back().number;
  if (number.value_or(latest) <= latest) return number.value_or(latest);
  throw Error(fmt::format("{}: there is no heapshot {}; the first is 1 and the latest {}",
                          profile.path, *number, latest));
}

HeapGraph load_heap_of_log(const Profile& profile, std::optional<uint64_t> number,
                           const ProgressCallback& report_progress, Addresses addresses) {
  std::optional<HeapGraph> graph =
      load_heap(profile, number, portion_of(report_progress, 0.1, 1), addresses);
  if (!graph) refuse_without_dump(profile);
  for (const std::string& note : notes_for_heap(profile)) graph->notes.push_back(note);
  if (!number && graph->start.trigger != kPeakDumpReason &&
      std::ranges::count(profile.dumps, std::string(kPeakDumpReason), &Dump::trigger) != 0) {
    graph->notes.emplace_back("This is the latest dump; --dump peak reads the one of the peak.");
  }
  return std::move(*graph);
}

}  // namespace

bool is_dump(const std::string& path) {
  Input input(path);
  const std::optional<Identity> identity = identify(input.peek(kIdentityBytes));
  return identity && identity->label == kDumpLabel;
}

std::vector<std::string> in_order_of_taking(const std::vector<std::string>& paths) {
  std::map<uint64_t, std::string> by_number;
  std::optional<DumpHeader> first;
  for (const std::string& path : paths) {
    if (!is_dump(path)) throw Error(path + ": not a heap dump; name one log, or only dumps");
    const std::optional<DumpHeader> header = header_of(path);
    // Reading it tells what is wrong.
    if (!header) return {path};
    if (!first) first = header;
    if (header->pid != first->pid || header->start_unix_us != first->start_unix_us) {
      throw Error(fmt::format(
          "{} and {} are dumps of different processes; 'heap-buddy diff' compares those",
          paths.front(), path));
    }
    if (const auto [same, is_new] = by_number.try_emplace(header->number, path); !is_new) {
      throw Error(fmt::format("{} and {} are the same dump", same->second, path));
    }
  }
  std::vector<std::string> ordered;
  for (const auto& [number, path] : by_number) ordered.push_back(path);
  return ordered;
}

std::optional<std::string> find_dump(const Profile& profile, std::optional<uint64_t> number) {
  const std::map<uint64_t, std::string> dumps = dumps_beside(profile);
  if (!number) return dumps.empty() ? std::nullopt : std::optional(dumps.rbegin()->second);
  if (const auto found = dumps.find(*number); found != dumps.end()) return found->second;
  for (const Dump& dump : profile.dumps) {
    if (dump.number != *number) continue;
    throw Error(fmt::format("{}: its heap dump {}", profile.path, why_missing(profile, *number)));
  }
  if (dumps.empty()) refuse_without_dump(profile);
  throw Error(fmt::format("{}: there is no dump {}; the first is {} and the latest {}",
                          profile.path, *number, dumps.begin()->first, dumps.rbegin()->first));
}

std::optional<HeapGraph> load_heap(const Profile& profile, std::optional<uint64_t> number,
                                   const ProgressCallback& report_progress, Addresses addresses) {
  if (profile.format.is_mlpd) {
    number = find_heapshot(profile, number);
    if (!number) return std::nullopt;
    return load_heapshot(profile.path, *number, report_progress, addresses);
  }
  const std::optional<std::string> path = find_dump(profile, number);
  if (!path) return std::nullopt;
  HeapGraph graph = load_graph(*path, report_progress, addresses);
  if (!number && !profile.dumps.empty() && profile.dumps.back().number > graph.header.number) {
    graph.notes.push_back(fmt::format("This is not the run's latest dump: {}.",
                                      why_missing(profile, profile.dumps.back().number)));
  }
  return graph;
}

HeapGraph load_heap(const std::string& path, std::optional<uint64_t> number,
                    const ProgressCallback& report_progress, Addresses addresses) {
  if (is_dump(path)) {
    const std::optional<DumpHeader> header = header_of(path);
    if (number && header && header->number != *number) {
      throw Error(fmt::format("{}: this is dump {}; to choose dump {}, name the log", path,
                              header->number, *number));
    }
    return load_graph(path, report_progress, addresses);
  }
  return load_heap_of_log(load_profile(path, {}, nullptr, portion_of(report_progress, 0, 0.1),
                                       Heap::kManaged, Censuses::kNotNeeded),
                          number, report_progress, addresses);
}

std::variant<HeapGraph, Profile> load_heap_or_censuses(const std::string& path,
                                                       std::optional<uint64_t> number,
                                                       const ProgressCallback& report_progress) {
  if (number || is_dump(path)) return load_heap(path, number, report_progress);
  Profile profile = load_profile(path, {}, nullptr, portion_of(report_progress, 0, 0.1),
                                 Heap::kManaged, Censuses::kNotNeeded);
  if (!profile.censuses.empty() && !find_dump(profile)) return profile;
  return load_heap_of_log(profile, number, report_progress, Addresses::kDrop);
}

void require_layouts(const HeapGraph& graph, const std::string& what) {
  if (!graph.is_heapshot()) return;
  throw Error(fmt::format(
      "{}: {} needs the fields and contents of objects, which no option of the log profiler "
      "records; 'retained' and 'why' read its heapshots",
      graph.path, what));
}

std::vector<std::string> notes_for_heap(const Profile& profile) {
  std::vector<std::string> notes = caveats_of(profile);
  std::erase(notes, sampling_caveat(profile.process.sampling));
  return notes;
}

}  // namespace heapbuddy
