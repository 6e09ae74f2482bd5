#include "libheapbuddy/report/leaks/wording.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/leaks/evidence.h"

namespace heapbuddy {
namespace {

struct ShapeText {
  const char* name;
  const char* advice;
};

// In the order of Shape. The advice says what to do, and leaves what was seen to the evidence.
constexpr auto kShapes = std::to_array<ShapeText>({
    {"unknown", "Find where that line stores them, and remove them there once they are done with."},
    {"collection",
     "Remove entries from this collection when they are done with, or bound its size."},
    {"backlog", "Bound this backlog, empty it faster, or slow down what adds to it."},
    {"buffer", "Clear this buffer after use, or keep only its tail."},
    {"subscription",
     "An event keeps its subscribers alive. Unsubscribe (-=) when the subscriber is done."},
    {"timer",
     "A pending timer keeps its callback alive. Dispose each timer, or cancel each delay, when its "
     "work ends."},
    {"registration",
     "A CancellationToken keeps its callbacks until it is cancelled. Dispose each registration or "
     "linked source."},
    {"continuation",
     "A task keeps all that waits for it until it finishes. Complete it, cancel each wait, or give "
     "each wait a task of its own."},
    {"thread_local",
     "A thread-local keeps its values for as long as its thread runs. Clear it after use, or "
     "dispose the ThreadLocal."},
    {"closure_chain",
     "Each closure or async call captures the one before. Use a loop, or stop wrapping the old "
     "delegate."},
    {"chain", "Each object keeps the next one alive. Cut the link when an object is done with."},
    {"library_chain",
     "These are linked inside a library. Let go of what it returned to that line, or give it fewer "
     "distinct values."},
    {"semaphore",
     "These wait for a SemaphoreSlim. Release it on every path, as in a 'finally', or give "
     "the wait a timeout."},
    {"weak_references",
     "A weak reference stays after its target has died. Remove the dead ones from time to time."},
    {"weak_table",
     "A ConditionalWeakTable keeps a value for as long as its key lives. Remove the entries, or "
     "let go of the keys."},
    {"strong_table",
     "Under Mono's own Boehm a ConditionalWeakTable never frees a key or a value; under Unity's it "
     "does, once nothing else holds the key. Remove each entry when its key is done with, and "
     "check that the values do not grow."},
    {"handles",
     "Free each handle when its object is done with. If an engine made the handle, free the "
     "engine's object; a Godot node needs QueueFree, not only RemoveChild."},
    {"interned", "Interned strings are never freed. Do not call String.Intern on input."},
    {"finalizer_queue",
     "These wait for their finalizers. Dispose them, and look for a finalizer that is slow or "
     "stuck."},
    {"native_blocks",
     "Free each block, or dispose what owns it, when it is done with. If a library keeps them, "
     "bound what it stores."},
    {"undisposed",
     "Only a finalizer frees this native memory, and the collector does not know that it is large. "
     "Dispose each one, as with 'using'."},
    {"blocked_finalizer",
     "This finalizer does not return, so no finalizable object is freed any more. Do not wait or "
     "lock in a finalizer."},
    {"threads",
     "Let each thread return when its work is done, and join or detach a native one; or use the "
     "thread pool."},
    {"pool_threads",
     "The pool adds threads because its others do not return. Give that work a timeout, or await "
     "what it waits for."},
    {"descriptors",
     "Close each file and socket when it is done with, as with 'using'. A process that runs out of "
     "descriptors can open nothing more."},
    {"assemblies",
     "An assembly is never unloaded. Create what generates or loads it once, and keep that."},
    {"domains",
     "An AppDomain keeps all that it has loaded. Call AppDomain.Unload on every path, as in a "
     "'finally'."},
    {"dynamic_code",
     "Code keeps being generated and stays loaded. Compile it once and reuse it, or let go of its "
     "delegate."},
    {"unfreed_code",
     "The delegates are gone, but Mono frees their code only when it next runs a finalizer. "
     "Compile each once and reuse it."},
    {"heap_holes",
     "These survivors of a burst lie all over the heap, so it cannot shrink. Make them apart from "
     "the burst or copy them after it, unpin them, or keep them under 8,000 bytes."},
    {"malloc_holes",
     "malloc keeps memory that was freed, because blocks in use lie all over it. Make the lasting "
     "blocks apart from the burst, or call malloc_trim after it."},
});

std::string all_clear_text(const Profile& profile, const Diagnosis& diagnosis) {
  if (!diagnosis.examination) return "Next to nothing that the program allocated stayed.";
  const Examination& last = *diagnosis.examination;
  const bool is_alone = diagnosis.ignored.empty() && diagnosis.minor.empty();
  return fmt::format(
      "Nothing {}kept growing among the {} of objects live at {}, after {}. A steady "
      "leak of {} in a structure of your own would have shown, and one of about {} anywhere.",
      is_alone ? "" : "that matters ", format_bytes(last.live_bytes), format_us(last.at.time_us),
      profile.format.has_allocations ? format_bytes(whole(last.at.work)) + " of allocation"
                                     : count_of(last.gc + 1, "collection"),
      format_bytes(diagnosis.least_seen_bytes), format_bytes(diagnosis.surely_seen_bytes));
}

std::string unproven_step(const Profile& profile, const Diagnosis& diagnosis) {
  const Cause& cause = diagnosis.unproven.front();
  if (cause.doubt == Doubt::kBatch && !profile.has_ended()) {
    return "It may be the data of one job. Let the program finish that, or repeat its work for "
           "five minutes or more.";
  }
  if (cause.doubt == Doubt::kBatch) {
    return "If it is meant to stay, name it in a file for --ignore. Otherwise record a run that "
           "repeats that work, and ask while it runs.";
  }
  if (cause.doubt == Doubt::kFinalized) return "Dispose them in the code, and record again.";
  if (cause.doubt == Doubt::kDeadOwner) return "Record again with --collect-every=1s.";
  if (cause.doubt == Doubt::kShrunk) return "Record a longer run, and ask while it runs.";
  if (cause.doubt == Doubt::kBusier) return "Record a run under a steady load.";
  if (cause.doubt == Doubt::kLoad) return "Give the program more of the same work, and ask again.";
  double time_us = 0;
  for (const Cause& one : diagnosis.unproven) time_us = std::max(time_us, settling_time_us(one));
  const std::string time = format_us(std::max(time_us, 2 * static_cast<double>(profile.time_us)));
  return profile.state == LogState::kRunning
             ? fmt::format("Ask again when the program has worked for {} in all.", time)
             : fmt::format("A run of {} under the same load would settle it.", time);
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
      return fmt::format("Late in the run RSS grew by {} in {}, and no site explains that.",
                         format_bytes(diagnosis.growing_part->bytes), diagnosis.growing_part->name);
    case Obstacle::kResourceGaps: return "Some native memory went unrecorded.";
    case Obstacle::kUnexamined:
      return fmt::format("Only a census or a major collection tells a leak from garbage, and {}.",
                         diagnosis.examination
                             ? "the last was at " + format_us(diagnosis.examination->at.time_us)
                             : "the log has none to go by");
    case Obstacle::kTooFewMajors:
      return "This log does not say when its objects were born, and has too few major collections "
             "to show growth without that.";
    case Obstacle::kFreedUnexamined:
      return "No census or major collection came before Main returned, so what its locals held "
             "cannot be told from garbage.";
    case Obstacle::kUnproven:
      return diagnosis.unproven.front().doubt == Doubt::kExpires
                 ? "What grew is due to expire, and the run is too short to see it go."
                 : "The log fits both a leak and a structure of bounded size.";
    case Obstacle::kTooFewSamples:
      return fmt::format("Without a census, {} cannot rule a leak out in a heap of this size.",
                         describe_sampling(profile.process.sampling));
    case Obstacle::kTooFewHeapshots:
      return profile.censuses.empty()
                 ? "Only a heapshot tells a leak from garbage, and the file has none."
                 : fmt::format(
                       "Without the allocations and moves of objects, {} cannot show whether "
                       "the heap kept growing.",
                       count_of(profile.censuses.size(), "heapshot"));
    case Obstacle::kNone: break;
  }
  return "";
}

// The remedies in the words of Mono's log profiler; nothing where the usual ones hold.
std::optional<std::string> mlpd_step(const Profile& profile, Obstacle obstacle) {
  if (profile.process.collector == kBoehmName) {
    return "Boehm's heapshots are empty. Record again under SGen.";
  }
  switch (obstacle) {
    case Obstacle::kOutsideHeap:
      return "The log profiler does not record native memory, and its own buffers count in RSS. On "
             "Linux, record again with 'heap-buddy run'.";
    case Obstacle::kUnproven:
      if (profile.censuses.size() >= kMinReadings) return std::nullopt;
      [[fallthrough]];
    case Obstacle::kUnexamined:
    case Obstacle::kTooFewMajors:
    case Obstacle::kFreedUnexamined:
    case Obstacle::kTooFewHeapshots:
      return fmt::format(
          "Record again with {}={}ms,heapshot-on-shutdown, for long enough to fill the nursery "
          "some ten times.",
          kFullMlpdOptions, std::max<uint64_t>(profile.time_us / 1'000'000, 1) * 100);
    default: return std::nullopt;
  }
}

}  // namespace

const char* name_of(LeakVerdict verdict) {
  return std::array{"leak", "none", "unknown"}.at(static_cast<size_t>(verdict));
}

const char* name_of(CauseKind kind) {
  return std::array{"managed",           "native",        "undisposed",
                    "gc_handles",        "threads",       "assemblies",
                    "finalizer_blocked", "fragmentation", "descriptors"}
      .at(static_cast<size_t>(kind));
}

std::string subject_of(const Cause& cause) {
  // A resource's type is a description, and has no namespace.
  const bool is_type = !cause.stack || cause.kind == CauseKind::kUndisposed;
  std::string type = is_type ? brief_type(cause.type) : cause.type;
  if (cause.kind == CauseKind::kNative && cause.objects == 1) type.erase(type.find("s from "), 1);
  if (cause.shape == Shape::kBlockedFinalizer) return "The blocked finalizer of " + type;
  if (cause.kind == CauseKind::kFragmentation) {
    if (cause.objects == 0) return "Free space left by " + type;
    return fmt::format("Fragmentation by {} {}", format_count(cause.objects), type);
  }
  if (cause.items != 0) {
    return fmt::format("{} in {} {}", count_of(cause.items, "item"), format_count(cause.objects),
                       type);
  }
  return fmt::format("{}{} {}{}", cause.is_count_estimated ? "About " : "",
                     format_count(cause.objects),
                     cause.kind == CauseKind::kUndisposed ? "undisposed " : "", type);
}

std::string subject_and_holder(const Cause& cause) {
  return subject_of(cause) + (cause.holders.empty() ? "" : " in " + cause.holders.front());
}

const char* name_of(Shape shape) { return kShapes.at(static_cast<size_t>(shape)).name; }

std::string headline_of(const Profile& profile, const Diagnosis& diagnosis) {
  if (diagnosis.verdict == LeakVerdict::kNone) {
    return diagnosis.match ? fmt::format("Nothing that matches '{}' leaks.", diagnosis.match->text)
           : diagnosis.ignored.empty() ? "No leak."
                                       : "No new leak.";
  }
  if (diagnosis.verdict == LeakVerdict::kUnknown) return "No verdict.";
  uint64_t bytes = 0;
  bool is_estimated = false;
  for (const Cause& cause : diagnosis.causes) {
    is_estimated |= cause.is_estimated;
    bytes += cause.all_growth_bytes();
  }
  return fmt::format(
      "Leak: {}{} in a {} of {}.", count_of(diagnosis.causes.size(), "cause"),
      bytes == 0 ? "" : fmt::format(", {}+{}", is_estimated ? "about " : "", format_bytes(bytes)),
      profile.window ? "window" : "run",
      format_us(
          static_cast<double>(profile.time_us - (profile.window ? profile.window->time_us : 0))));
}

std::string evidence_of(const Profile& profile, const Diagnosis& diagnosis) {
  if (diagnosis.verdict == LeakVerdict::kUnknown) return obstacle_text(profile, diagnosis);
  if (diagnosis.causes.empty() && diagnosis.match && diagnosis.match->other_causes != 0) {
    return fmt::format("The program does leak: --match leaves out {}.",
                       count_of(diagnosis.match->other_causes, "cause"));
  }
  if (diagnosis.verdict == LeakVerdict::kNone) return all_clear_text(profile, diagnosis);
  const auto is_steady = [](const Cause& cause) {
    return cause.kind != CauseKind::kUndisposed && cause.kind != CauseKind::kFragmentation &&
           cause.growth.pattern != Pattern::kSurge;
  };
  if (!std::ranges::all_of(diagnosis.causes, is_steady)) {
    const auto is_surge = [](const Cause& cause) {
      return cause.growth.pattern == Pattern::kSurge;
    };
    return std::ranges::all_of(diagnosis.causes, is_surge)
               ? "It was growing fast when the log ended."
               : "Memory is kept far beyond its use.";
  }
  std::string text = diagnosis.causes.size() == 1 ? "It" : "Each";
  text += " was still growing when the program last worked.";
  if (diagnosis.outside_heap) {
    text += fmt::format(" RSS also rose by {} outside the managed heap.",
                        format_bytes(diagnosis.outside_heap->outside_bytes));
  }
  return text;
}

std::string next_step_of(const Profile& profile, const Diagnosis& diagnosis) {
  const bool is_running = profile.state == LogState::kRunning;
  const std::string snapshot = "Run 'heap-buddy snapshot " + profile.path + "', and ask again.";
  if (profile.format.is_mlpd) {
    if (const std::optional<std::string> step = mlpd_step(profile, diagnosis.obstacle)) {
      return *step;
    }
  }
  switch (diagnosis.obstacle) {
    case Obstacle::kTooFewHeapshots:
    case Obstacle::kMissedCollections:
    case Obstacle::kEndsEarly:
    case Obstacle::kResourceGaps: return "Record again.";
    case Obstacle::kNothingMatches: return "Check the spelling, or leave out --match.";
    case Obstacle::kGrowingPart:
      return "'heap-buddy memory' shows the parts, and pmap the process's mappings.";
    case Obstacle::kOutsideHeap: return "Record again with 'heap-buddy run', or add native=on.";
    case Obstacle::kTooFewSamples: return "Record again with holders=on, or without sample=.";
    case Obstacle::kUnproven: return unproven_step(profile, diagnosis);
    case Obstacle::kUnexamined:
    case Obstacle::kTooFewMajors:
    case Obstacle::kFreedUnexamined:
      return is_running ? snapshot
             : profile.censuses.empty()
                 ? "Record again with holders=on, or with collect-every= at a tenth of the run's "
                   "length."
                 : "Record again with collect-every= at a tenth of the run's length.";
    case Obstacle::kNone: break;
  }
  if (diagnosis.causes.empty() || !diagnosis.causes.front().holders.empty() ||
      diagnosis.causes.front().kind != CauseKind::kManaged) {
    return "";
  }
  if (profile.format.is_mlpd) return "";
  if (is_running) return "A heap dump names the holders. " + snapshot;
  return "To see the holders, record again with holders=on, or take a 'heap-buddy snapshot' while "
         "the program is large.";
}

std::string advice_for(const Cause& cause) {
  if (cause.expiry && cause.expiry->are_disposed_timers) {
    return "A timer that is due every few seconds makes Mono let go of them sooner.";
  }
  if (cause.expiry && cause.expiry->overstays()) {
    return "Whatever should remove these when they expire does not. Remove them yourself, or keep "
           "them elsewhere.";
  }
  if (cause.doubt == Doubt::kExpires && cause.shape != Shape::kTimer) {
    return "If they take too much, shorten their lifetime or remove them when they are done with.";
  }
  if (cause.shape == Shape::kCollection && cause.has_library_holder) {
    if (cause.holders.front().starts_with(kRemotingTable)) {
      return "Remoting keeps an object until its lease ends. Give each a finite lease, or call "
             "RemotingServices.Disconnect when it is done with.";
    }
    return "This collection is inside a library. Dispose or remove what that line makes when it is "
           "done with, or limit what the library keeps.";
  }
  return kShapes.at(static_cast<size_t>(cause.shape)).advice;
}

}  // namespace heapbuddy
