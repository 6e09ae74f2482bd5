#include "libheapbuddy/model/caveats.h"

#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <map>
#include <optional>
#include <span>
#include <string_view>
#include <unordered_map>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/test_runners.h"

namespace heapbuddy {
namespace {

constexpr const char* kNoLinesFor = "There are no line numbers for ";

// The module watches for these three.
std::string signal_name(int signal) {
  switch (signal) {
    case SIGHUP: return "SIGHUP";
    case SIGINT: return "SIGINT";
    case SIGTERM: return "SIGTERM";
    default: return fmt::format("signal {}", signal);
  }
}

std::string why_incomplete(const Profile& profile) {
  switch (profile.state) {
    case LogState::kRunning: return "it is still being written";
    case LogState::kKilled:
      return profile.format.is_mlpd ? "the program crashed, was killed or still runs, or the file "
                                      "was cut short"
                                    : "the program crashed or was killed";
    case LogState::kCutShort: return "the file was cut short";
    case LogState::kExited:
      return "the process exited without shutting Mono down, as after an unhandled exception";
    case LogState::kTerminated:
      return fmt::format("the program was ended by {}, before Mono's last collection",
                         signal_name(profile.ending_signal));
    case LogState::kAbandoned: return "the profiler stopped recording";
    case LogState::kComplete: break;
  }
  return "";
}

const char* why_no_lines(MissingLines::Cause cause) {
  switch (cause) {
    case MissingLines::Cause::kNoFile:
      return "no .mdb or portable .pdb beside it; Mono 6.8 does not read an embedded PDB";
    case MissingLines::Cause::kDamagedFile: return "its symbol file is damaged or incomplete";
    case MissingLines::Cause::kFileOfAnotherBuild:
      return "its symbol file seems to be of another build";
  }
  return "";
}

// Only for assemblies that are in backtraces, and have no line anywhere.
std::string missing_lines_caveat(const Profile& profile) {
  constexpr size_t kNamedAssemblies = 3;
  if (profile.missing_lines.empty()) return "";
  const Symbols& symbols = profile.symbols;
  std::unordered_map<std::string_view, bool> has_lines;
  for (FrameId id = 0; id < symbols.frame_count(); ++id) {
    const FrameDefinition& frame = symbols.frame(id);
    has_lines[symbols.method(frame.method).assembly] |= frame.file != kNoFile;
  }
  std::map<MissingLines::Cause, std::vector<std::string_view>> by_cause;
  for (const auto& [assembly, cause] : profile.missing_lines) {
    if (is_test_runner_assembly(assembly)) continue;
    const auto found = has_lines.find(assembly);
    if (found != has_lines.end() && !found->second) by_cause[cause].push_back(assembly);
  }
  std::string list;
  for (const auto& [cause, assemblies] : by_cause) {
    const size_t named = std::min(assemblies.size(), kNamedAssemblies);
    list += fmt::format(
        "{}{}{} ({})", list.empty() ? "" : "; ",
        fmt::join(std::span(assemblies).first(named), ", "),
        named < assemblies.size() ? fmt::format(" and {} more", assemblies.size() - named) : "",
        why_no_lines(cause));
  }
  return list.empty() ? "" : kNoLinesFor + list + ".";
}

std::string thinning_caveat(const Profile& profile) {
  return fmt::format(
      "max-size has thinned the history up to {}{}; totals and counts by backtrace are whole.",
      format_milliseconds(milliseconds_of_us(*profile.thinned_until_us)),
      profile.process.traced != 0 ? ", and dropped its object events" : "");
}

const char* classic_caveat(const LogFormat& format) {
  if (!format.has_contexts) {
    return "A type table holds live bytes if this heap-buddy wrote it. The classic profiler's "
           "holds allocated bytes, and unreliable ones.";
  }
  return "In a classic file live figures may include garbage: it does not tell minor collections "
         "from major, and the one that shutdown adds frees nothing.";
}

std::string mlpd_caveat(const LogFormat& format) {
  const char* const lack =
      !format.has_allocations
          ? (format.has_live() ? "allocations, backtraces or ages"
                               : "allocations and no heapshot, so no figures of objects")
      : !format.has_live() ? "heapshot, so it does not tell what is live"
      : format.liveness == Liveness::kAtHeapshots
          ? "moves, so it does not tell where live objects were allocated"
          : nullptr;
  return lack == nullptr
             ? "Mono's log profiler records no line numbers, names of fields or native memory."
             : fmt::format("This file of Mono's log profiler has no {}. For that, record with {}.",
                           lack, kFullMlpdOptions);
}

void require(const Profile& profile, const std::string& what, bool is_there, const char* data) {
  require_contexts(profile, what);
  if (is_there) return;
  throw Error(
      fmt::format("{}: {} needs {}, which this file of Mono's log profiler lacks; record with {}",
                  profile.path, what, data, kFullMlpdOptions));
}

}  // namespace

const char* name_of(LogState state) {
  switch (state) {
    case LogState::kComplete: return "complete";
    case LogState::kRunning: return "running";
    case LogState::kKilled: return "killed";
    case LogState::kCutShort: return "cut short";
    case LogState::kExited: return "exited without shutdown";
    case LogState::kTerminated: return "terminated";
    case LogState::kAbandoned: return "recording stopped";
  }
  return "unknown";
}

std::string describe_sampling(Sampling sampling) {
  return sampling.is_by_time()
             ? fmt::format("the allocations of {:g}% of the time or more",
                           100 * sampling.time_share())
             : fmt::format("one sample per {} allocated", format_bytes(sampling.bytes()));
}

std::string sampling_caveat(Sampling sampling) {
  return fmt::format("Figures are estimates from {}; {} are exact.", describe_sampling(sampling),
                     sampling.is_by_time() ? "only pauses, the heap's size, RSS and holders' sizes"
                                           : "only the run's allocated totals");
}

std::vector<std::string> caveats_of(const Profile& profile) {
  std::vector<std::string> caveats;
  if (profile.state != LogState::kComplete) {
    caveats.push_back(fmt::format("The log is incomplete: {}.", why_incomplete(profile)));
  }
  if (const std::optional<Usage>& usage = profile.impossible_usage) {
    caveats.push_back(fmt::format(
        "Live figures are wrong: the log has {} live in a heap of {}, so collections went "
        "unrecorded. Record again.",
        format_bytes(usage->live_bytes), format_bytes(usage->heap_bytes)));
  }
  if (profile.format.is_classic()) caveats.emplace_back(classic_caveat(profile.format));
  if (profile.format.is_mlpd) caveats.push_back(mlpd_caveat(profile.format));
  if (profile.is_sampled()) caveats.push_back(sampling_caveat(profile.process.sampling));

  if (profile.heap == Heap::kNative && profile.resources.has_estimates()) {
    const bool are_others_sampled =
        std::ranges::any_of(profile.resources.sites, [](const ResourceUse& site) {
          return site.counters.samples != 0 && site.resource == Resource::kBlock;
        });
    caveats.emplace_back(
        are_others_sampled ? "Small blocks were sampled, both the Mono runtime's and, as they came "
                             "so fast or were so many, some others. Their figures are estimates."
                           : "The Mono runtime's figures are estimates, as its small blocks are "
                             "sampled. The others are exact.");
  }

  if (profile.thinned_until_us) caveats.push_back(thinning_caveat(profile));
  if (const uint64_t missing = profile.lost_collections() + profile.totals.deferred;
      missing > 0 && !profile.format.is_mlpd) {
    caveats.push_back(fmt::format(
        "The disk was too slow for the details of {}; later counts include their effect.",
        count_of(missing, "collection")));
  }
  if (std::string lines = missing_lines_caveat(profile); !lines.empty()) {
    caveats.push_back(std::move(lines));
  }
  for (const Notice& notice : profile.notices) {
    // Another profiler's notices come from the reader of its file.
    caveats.push_back((profile.format.is_from_module() ? "The profiler warned: " : "") +
                      notice.text + ".");
  }
  return caveats;
}

bool is_relevant_caveat(const std::string& caveat, const std::set<std::string>& without_lines) {
  if (!caveat.starts_with(kNoLinesFor)) return true;
  const auto has = [&](const std::string& words) { return caveat.find(words) != caveat.npos; };
  return std::ranges::any_of(without_lines, [&](const std::string& assembly) {
    return has(" " + assembly + ",") || has(" " + assembly + " (") ||
           (has(" more (") && !is_framework_assembly(assembly));
  });
}

std::string describe_collection(const Profile& profile, const Collection& collection) {
  if (profile.heap == Heap::kNative) {
    return fmt::format("collection {}, in the native heap", collection.number);
  }
  const bool lacks_heapshot = profile.format.is_mlpd && collection.deferred;
  const char* const kind = !profile.format.has_kinds || !profile.format.has_live() ? ""
                           : lacks_heapshot ? " (no heapshot, so old garbage counts)"
                           : collection.deferred && collection.kind == CollectionKind::kMajor
                               ? " (major)"
                           : collection.leaves_no_garbage() ? " (major)"
                           : collection.concurrent ? " (concurrent major, so some garbage counts)"
                                                   : " (minor, so old garbage counts)";
  return fmt::format("collection {}{}", collection.number, kind);
}

std::string describe_moment(const Profile& profile) {
  if (profile.format.liveness == Liveness::kAtHeapshots && !profile.window &&
      !profile.dumps.empty()) {
    const Dump& latest = profile.dumps.back();
    return fmt::format("as of heapshot {}, at {}", latest.number,
                       format_milliseconds(milliseconds_of_us(latest.time_us)));
  }
  if (profile.window && profile.window->is_subtracted) {
    const std::string end = profile.stopped_at.value_or(
        profile.stopped_after ? fmt::format("collection {}", *profile.stopped_after) : "the end");
    return fmt::format("as gained from {} to {}{}", profile.window->moment, end,
                       profile.window->has_garbage ? ", where garbage counts" : "");
  }
  if (profile.stopped_at) {
    return "at " + *profile.stopped_at +
           (profile.live_includes_garbage() && !profile.stopped_at->starts_with("mark")
                ? ", where garbage counts"
                : "");
  }
  if (profile.heap == Heap::kNative && !profile.stopped_after) {
    return profile.resources.exit_us ? "in the native heap when the program was done"
                                     : "in the native heap at the end of the log";
  }
  if (profile.collections.empty()) {
    return "at the end of the log, with nothing collected yet, so garbage counts";
  }
  const Collection& latest = profile.collections.back();
  std::string moment = "after " + describe_collection(profile, latest);
  if (profile.stopped_after) return moment;
  moment = "at the end of the log, " + moment;
  if (profile.usage.allocated_objects > latest.after.allocated_objects) {
    moment += " and " +
              count_of(profile.usage.allocated_objects - latest.after.allocated_objects,
                       "later allocation") +
              fmt::format(" ({}, garbage or not)", format_bytes(profile.usage.allocated_bytes -
                                                                latest.after.allocated_bytes));
  }
  return moment;
}

void require_contexts(const Profile& profile, const std::string& what) {
  if (profile.format.has_contexts) return;
  throw Error(
      fmt::format("{}: {} needs allocations by backtrace, which a {} lacks; try 'graph --by type'",
                  profile.path, what, profile.format.description));
}

void require_collections(const Profile& profile, const std::string& what) {
  if (profile.format.is_mlpd) require(profile, what, profile.format.has_collections, "collections");
}

void require_allocations(const Profile& profile, const std::string& what) {
  require(profile, what, profile.format.has_allocations, "allocations");
}

void require_live(const Profile& profile, const std::string& what) {
  require(profile, what, profile.format.has_live(), "a heapshot");
}

void require_live_by_backtrace(const Profile& profile, const std::string& what) {
  require_allocations(profile, what);
  require_live(profile, what);
  require(profile, what, profile.format.liveness == Liveness::kFollowed, "the moves of objects");
}

}  // namespace heapbuddy
