#include "libheapbuddy/analysis/caveats.h"

#include <fmt/core.h>

#include <algorithm>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

const char* why_incomplete(LogState state) {
  switch (state) {
    case LogState::kRunning: return "it is still being written";
    case LogState::kKilled: return "the program crashed or was killed";
    case LogState::kCutShort: return "the file was cut short";
    case LogState::kExited:
      return "the process exited without shutting Mono down, as after an unhandled exception";
    case LogState::kAbandoned: return "the profiler stopped recording";
    case LogState::kComplete: break;
  }
  return nullptr;
}

const char* classic_caveat(const LogFormat& format) {
  if (!format.has_contexts) {
    return "A type table holds live bytes if this heap-buddy wrote it. The classic profiler's "
           "holds allocated bytes, and unreliable ones.";
  }
  return "In a classic file live figures may include garbage: it does not tell minor collections "
         "from major, and the one that shutdown adds frees nothing.";
}

}  // namespace

const char* name_of(LogState state) {
  switch (state) {
    case LogState::kComplete: return "complete";
    case LogState::kRunning: return "running";
    case LogState::kKilled: return "killed";
    case LogState::kCutShort: return "cut short";
    case LogState::kExited: return "exited without shutdown";
    case LogState::kAbandoned: return "recording stopped";
  }
  return "unknown";
}

std::string sampling_caveat(uint64_t sample_bytes) {
  return fmt::format(
      "Figures are estimates from one sample per {} allocated; only the run's allocated totals "
      "are exact.",
      format_bytes(sample_bytes));
}

std::vector<std::string> caveats_of(const Profile& profile) {
  std::vector<std::string> caveats;
  if (const char* cause = why_incomplete(profile.state)) {
    caveats.push_back(fmt::format("The log is incomplete: {}.", cause));
  }
  if (profile.format.is_classic()) caveats.emplace_back(classic_caveat(profile.format));
  if (profile.is_sampled()) caveats.push_back(sampling_caveat(profile.process.sample_bytes));

  const auto& collections = profile.collections;
  const uint64_t recorded = collections.empty() ? 0 : collections.back().number + 1;
  const uint64_t detailed = std::count_if(collections.begin(), collections.end(),
                                          [](const Collection& one) { return !one.deferred; });
  if (detailed < recorded) {
    caveats.push_back(fmt::format(
        "The disk was too slow for the details of {}; later counts include their effect.",
        count_of(recorded - detailed, "collection")));
  }
  for (const Notice& notice : profile.notices) {
    // A classic file's notices come from its reader.
    caveats.push_back((profile.format.is_classic() ? "" : "The profiler warned: ") + notice.text +
                      ".");
  }
  return caveats;
}

Report start_report(const Profile& profile) {
  Report report;
  report.fields = {{"complete", profile.state == LogState::kComplete},
                   {"estimated", profile.is_sampled()}};
  report.notes = caveats_of(profile);
  return report;
}

std::string describe_moment(const Profile& profile) {
  if (profile.collections.empty()) return "at the end of the log, with nothing collected yet";
  const Collection& latest = profile.collections.back();
  std::string moment = fmt::format("after collection {}", latest.number);
  if (profile.format.has_kinds) {
    moment +=
        latest.kind == CollectionKind::kMajor ? " (major)" : " (minor, so old garbage counts)";
  }
  if (profile.stopped_after) return moment;
  moment = "at the end of the log, " + moment;
  if (profile.usage.allocated_objects > latest.after.allocated_objects) {
    moment += " and " + count_of(profile.usage.allocated_objects - latest.after.allocated_objects,
                                 "later allocation");
  }
  return moment;
}

Value kind_value(const Profile& profile, const Collection& collection) {
  return profile.format.has_kinds ? name_of(collection.kind) : Value();
}

Value::Object moment_members(const Profile& profile) {
  if (profile.collections.empty()) return {{"gc", {}}, {"after_major", false}};
  const Collection& latest = profile.collections.back();
  const bool is_major = latest.kind == CollectionKind::kMajor;
  return {{"gc", latest.number},
          {"after_major", profile.format.has_kinds ? Value(is_major) : Value()}};
}

void require_contexts(const Profile& profile, const std::string& what) {
  if (profile.format.has_contexts) return;
  throw Error(
      fmt::format("{}: {} needs allocations by backtrace, which a {} lacks; try 'graph --by type'",
                  profile.path, what, profile.format.description));
}

}  // namespace heapbuddy
