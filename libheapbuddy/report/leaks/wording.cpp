#include "libheapbuddy/report/leaks/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/analysis/leaks/suspects.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

struct ShapeText {
  const char* name;
  const char* advice;
};

// In the order of Shape.
constexpr auto kShapes = std::to_array<ShapeText>({
    {"unknown", "Find where that line stores them, and remove them there once they are done with."},
    {"collection",
     "This collection only grows. Remove entries that are done with, or bound its size."},
    {"backlog", "This fills faster than it is emptied. Bound it, or slow down what adds to it."},
    {"buffer", "This buffer only grows. Clear it after use, or keep only its tail."},
    {"subscription",
     "Handlers are added to this event and never removed. Unsubscribe (-=) when the subscriber is "
     "done."},
    {"timer",
     "These timers are never disposed, and keep their callbacks. Dispose each timer, or cancel "
     "each delay, when its work ends."},
    {"registration",
     "Callbacks stay registered on a long-lived CancellationToken. Dispose each registration or "
     "linked source."},
    {"continuation",
     "These wait for a task that does not finish. Complete it, or give each wait a task of its "
     "own."},
    {"thread_local",
     "A thread-local keeps its values for as long as its thread runs. Clear it after use, or "
     "dispose the ThreadLocal."},
    {"closure_chain",
     "Each closure or async call captures the one before. Use a loop, or stop wrapping the old "
     "delegate."},
    {"chain",
     "Each object refers to the one before, so none is freed. Cut the link when an object is done "
     "with."},
    {"weak_references",
     "The weak references stay after their targets have died. Remove the dead ones from time to "
     "time."},
    {"weak_table",
     "This table's keys stay alive, and so do their values. Remove the entries, or let go of the "
     "keys."},
    {"strong_table",
     "Under Mono's own Boehm a ConditionalWeakTable never frees a key or a value; under Unity's it "
     "does, once nothing else holds the key. Remove each entry when its key is done with, and "
     "check that the values do not grow."},
    {"handles", "GC handles keep these alive. Free each handle when its object is done with."},
    {"interned", "Interned strings are never freed. Do not call String.Intern on input."},
    {"finalizer_queue",
     "These wait for their finalizers. Dispose them, and look for a finalizer that is slow or "
     "stuck."},
    {"native_blocks",
     "This native memory is never freed. Free each block, or dispose what owns it, when it is done "
     "with."},
    {"undisposed",
     "Only a finalizer frees this native memory, and the collector does not know that it is large. "
     "Dispose each one, as with 'using'."},
    {"blocked_finalizer",
     "This finalizer does not return, so no finalizable object is freed any more. Do not wait or "
     "lock in a finalizer."},
    {"threads",
     "These threads never end, or end without being joined or detached. Let each one return when "
     "its work is done, and join or detach a native one; or use the thread pool."},
    {"assemblies",
     "An assembly is never unloaded. Create what generates or loads it once, and keep that."},
    {"dynamic_code",
     "Code keeps being generated and stays loaded. Compile it once and reuse it, or let go of its "
     "delegate."},
    {"heap_holes",
     "These survivors of a burst lie all over the heap, so it cannot shrink. Make them apart from "
     "the burst or copy them after it, unpin them, or keep them under 8,000 bytes."},
    {"malloc_holes",
     "malloc keeps memory that was freed, because blocks in use lie all over it. Make the lasting "
     "blocks apart from the burst, or call malloc_trim after it."},
    {"unfreed_code",
     "The delegates are gone, but Mono frees their code only when it next runs a finalizer. "
     "Compile each once and reuse it."},
});

std::string format_us(double microseconds) { return format_milliseconds(microseconds / 1e3); }

std::string examined(const Profile& profile, const Diagnosis& diagnosis) {
  const CollectionEntry& collection = *profile.find_collection(*diagnosis.gc);
  return fmt::format("the {} that was live at {}, after {} of allocation",
                     format_bytes(collection.after.live_bytes),
                     format_us(static_cast<double>(collection.time_us)),
                     format_bytes(collection.after.allocated_bytes));
}

std::string obstacle_text(const Profile& profile, const Diagnosis& diagnosis) {
  switch (diagnosis.obstacle) {
    case Obstacle::kMissedCollections: return "Collections went unrecorded.";
    case Obstacle::kEndsEarly:
      return fmt::format("The log ends at {}, before the run did, and says nothing of the rest.",
                         format_us(static_cast<double>(profile.time_us)));
    case Obstacle::kNothingMatches:
      return fmt::format("No type, method, source file or growing holder matches '{}'.",
                         diagnosis.match->text);
    case Obstacle::kOutsideHeap:
      return fmt::format(
          "The managed heap does not explain the growth: RSS rose by {}, and {} of that is outside "
          "it.",
          format_bytes(diagnosis.outside_heap->rss_bytes),
          format_bytes(diagnosis.outside_heap->outside_bytes));
    case Obstacle::kGrowingPart:
      return fmt::format(
          "In the second half of the run RSS grew by {} in {}, and no site explains that.",
          format_bytes(diagnosis.growing_part->bytes), diagnosis.growing_part->name);
    case Obstacle::kResourceGaps: return "Some native memory went unrecorded.";
    case Obstacle::kNoMajor:
      return fmt::format(
          "Only a major collection tells a leak from garbage, and {}.",
          diagnosis.gc
              ? "the last was at " +
                    format_us(static_cast<double>(profile.find_collection(*diagnosis.gc)->time_us))
              : "the log has none to go by");
    case Obstacle::kTooFewMajors:
      return fmt::format(
          "This log does not say when its objects were born, so it takes {} major collections with "
          "work between them.",
          kMinMajorsForLeaks);
    case Obstacle::kFreedUnexamined:
      return "No major collection ran before Main returned, so what its locals held cannot be told "
             "from garbage.";
    case Obstacle::kUnclear: return "The log fits both a leak and a structure of bounded size.";
    case Obstacle::kTooFewSamples:
      return fmt::format("One sample per {} is too few for a heap of this size.",
                         format_bytes(profile.process.sample_bytes));
    case Obstacle::kNone: break;
  }
  return "";
}

}  // namespace

const char* name_of(LeakVerdict verdict) {
  return std::array{"leak", "none", "unknown"}.at(static_cast<size_t>(verdict));
}

const char* name_of(CauseKind kind) {
  return std::array{"managed", "native",     "undisposed",        "gc_handles",
                    "threads", "assemblies", "finalizer_blocked", "fragmentation"}
      .at(static_cast<size_t>(kind));
}

std::string subject_of(const Cause& cause) {
  // A resource's type is a description, and has no namespace.
  const bool is_type = !cause.stack || cause.kind == CauseKind::kUndisposed;
  const std::string type = is_type ? brief_type(cause.type) : cause.type;
  if (cause.shape == Shape::kBlockedFinalizer) return "The blocked finalizer of " + type;
  if (cause.kind == CauseKind::kFragmentation) {
    if (cause.objects == 0) return "Free space left by " + type;
    return fmt::format("Fragmentation by {} {}", format_count(cause.objects), type);
  }
  return fmt::format("{}{} {}{}", cause.is_count_estimated ? "About " : "",
                     format_count(cause.objects),
                     cause.kind == CauseKind::kUndisposed ? "undisposed " : "", type);
}

const char* name_of(Shape shape) { return kShapes.at(static_cast<size_t>(shape)).name; }

std::string headline_of(const Profile& profile, const Diagnosis& diagnosis) {
  if (diagnosis.verdict == LeakVerdict::kNone) {
    return diagnosis.match ? fmt::format("Nothing that matches '{}' leaks.", diagnosis.match->text)
                           : "No leak.";
  }
  if (diagnosis.verdict == LeakVerdict::kUnknown) return "No verdict.";
  uint64_t bytes = 0;
  for (const Cause& cause : diagnosis.causes) {
    bytes += cause.growth_bytes + cause.later_growth_bytes;
  }
  return fmt::format(
      "Leak: {}, {}+{} in a {} of {}.", count_of(diagnosis.causes.size(), "cause"),
      profile.is_sampled() || std::ranges::any_of(diagnosis.causes, &Cause::is_estimated) ? "about "
                                                                                          : "",
      format_bytes(bytes), profile.window ? "window" : "run",
      format_us(
          static_cast<double>(profile.time_us - (profile.window ? profile.window->time_us : 0))));
}

std::string evidence_of(const Profile& profile, const Diagnosis& diagnosis) {
  if (diagnosis.verdict == LeakVerdict::kUnknown) return obstacle_text(profile, diagnosis);
  if (diagnosis.causes.empty() && diagnosis.match && diagnosis.match->other_causes != 0) {
    return fmt::format("The program does leak: --match leaves out {}.",
                       count_of(diagnosis.match->other_causes, "cause"));
  }
  if (!diagnosis.gc) return "What each collection left stayed level through the run.";
  if (diagnosis.verdict == LeakVerdict::kNone) {
    return "Nothing kept growing among " + examined(profile, diagnosis) + ".";
  }
  const auto is_steady = [](const Cause& cause) {
    return cause.kind != CauseKind::kUndisposed && cause.kind != CauseKind::kFragmentation &&
           cause.finding.sign != Finding::Sign::kSurge;
  };
  if (!std::ranges::all_of(diagnosis.causes, is_steady)) {
    return "Memory is kept far beyond its use.";
  }
  std::string text = diagnosis.causes.size() == 1 ? "It" : "Each";
  text += " went on growing for as long as the program worked.";
  if (diagnosis.outside_heap) {
    text += fmt::format(" RSS also rose by {} outside the managed heap.",
                        format_bytes(diagnosis.outside_heap->outside_bytes));
  }
  return text;
}

std::string next_step_of(const Profile& profile, const Diagnosis& diagnosis) {
  const bool is_running = profile.state == LogState::kRunning;
  const std::string snapshot = "Run 'heap-buddy snapshot " + profile.path + "', and ask again.";
  switch (diagnosis.obstacle) {
    case Obstacle::kMissedCollections:
    case Obstacle::kEndsEarly:
    case Obstacle::kResourceGaps: return "Record again.";
    case Obstacle::kNothingMatches: return "Check the spelling, or leave out --match.";
    case Obstacle::kGrowingPart:
      return "'heap-buddy memory' shows the parts, and pmap the process's mappings.";
    case Obstacle::kOutsideHeap: return "Record again with 'heap-buddy run', or add native=on.";
    case Obstacle::kTooFewSamples: return "Record again with a smaller sample=, or without it.";
    case Obstacle::kUnclear:
      return is_running
                 ? "Ask again when the program has worked for twice as long."
                 : "Record twice as long a run, with collect-every= at a tenth of its length.";
    case Obstacle::kNoMajor:
    case Obstacle::kTooFewMajors:
    case Obstacle::kFreedUnexamined:
      return is_running ? snapshot
                        : "Record again with collect-every= at a tenth of the run's length.";
    case Obstacle::kNone: break;
  }
  if (diagnosis.causes.empty() || diagnosis.causes.front().dump ||
      diagnosis.causes.front().kind != CauseKind::kManaged) {
    return "";
  }
  if (is_running) return "A heap dump names the holders. " + snapshot;
  return "A heap dump names the holders: take one with 'heap-buddy snapshot' while the program is "
         "large.";
}

std::string behaviour_of(const Cause& cause) {
  const Finding& finding = cause.finding;
  if (cause.shape == Shape::kBlockedFinalizer) {
    return fmt::format("it has been running since {}, and {} behind it",
                       format_us(finding.start_time_us),
                       cause.objects == 0 ? "all finalizable objects wait"
                                          : count_of(cause.objects, "object") + " wait");
  }
  if (cause.kind == CauseKind::kUndisposed) {
    return fmt::format("{} of native memory at the peak", format_bytes(cause.peak_bytes));
  }
  if (cause.kind == CauseKind::kFragmentation) {
    return fmt::format("they have kept {} resident and unused since {}",
                       format_bytes(cause.growth_bytes), format_us(finding.start_time_us));
  }
  switch (finding.trend) {
    case Trend::kStopped: return "stopped growing at " + format_us(finding.stop_time_us);
    case Trend::kTurnover: return "its members come and go";
    case Trend::kNone: return "does not grow";
    case Trend::kUnclear:
    case Trend::kGrowing: break;
  }
  if (cause.profiler_bytes != 0) {
    return fmt::format("about {} of it exists only because a profiler is loaded",
                       format_bytes(cause.profiler_bytes));
  }
  if (finding.is_freed_at_end) return "freed only as the program ended";
  if (finding.sign == Finding::Sign::kSurge) {
    return "it began to grow after " + format_us(finding.start_time_us);
  }
  return finding.is_idle_since_stop
             ? "the program has been idle since " + format_us(finding.stop_time_us)
             : "";
}

std::string advice_for(const Cause& cause) {
  return kShapes.at(static_cast<size_t>(cause.shape)).advice;
}

}  // namespace heapbuddy
