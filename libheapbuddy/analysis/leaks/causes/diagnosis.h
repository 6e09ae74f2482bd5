#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/run/graph_points.h"
#include "libheapbuddy/analysis/run/memory_parts.h"

namespace heapbuddy {

enum class LeakVerdict { kLeak, kNone, kUnknown };

// Why a log cannot tell.
enum class Obstacle {
  kNone,
  kMissedCollections,
  kEndsEarly,  // the program went on after the end of the log
  kNothingMatches,
  kOutsideHeap,  // the process grew, and the managed heap did not
  kGrowingPart,
  kResourceGaps,
  kUnexamined,       // no census or major, or none recent enough, while the heap grew
  kTooFewMajors,     // for a log without censuses or births
  kFreedUnexamined,  // what piled up was dead by the first of those, at the exit
  kUnproven,         // something fits both a leak and a bounded structure
  kTooFewSamples,
  kTooFewHeapshots,  // in a file of the log profiler
};

// What --match made of a diagnosis.
struct MatchOutcome {
  std::string text;
  bool is_found = true;     // in any name of the recording
  size_t other_causes = 0;  // which it left out
};

// The latest moment at which a census or a major collection told what was live from garbage.
struct Examination {
  uint64_t gc = 0;
  Instant at;
  uint64_t live_bytes = 0;
};

// The answer of `leaks`. Each list has the user's own first, and then the largest.
struct Diagnosis {
  LeakVerdict verdict = LeakVerdict::kUnknown;
  Obstacle obstacle = Obstacle::kNone;
  std::vector<Cause> causes;
  std::vector<Cause> unproven;       // what may be growing
  std::vector<Cause> minor;          // growth too small to matter
  std::vector<Cause> ignored;        // causes and unproven ones that the user knows of
  std::vector<Cause> not_leaks;      // large structures that are bounded
  std::optional<Cause> working_set;  // what a batch program built, and let go of when it was done

  std::optional<Examination> examination;
  // The least steady growth that would have been a cause: in a structure of the user's that is
  // otherwise still, and anywhere.
  uint64_t least_seen_bytes = 0;
  uint64_t surely_seen_bytes = 0;

  std::optional<uint64_t> dump;  // the one that shows the strongest cause, or else the latest
  // What keeps the log itself from giving an all-clear, whatever is listed.
  Obstacle gap = Obstacle::kNone;
  // Set if most of the process's growth is there, unrecorded.
  std::optional<ProcessGrowth> outside_heap;
  std::optional<MemoryPart> growing_part;  // where no cause can be named
  std::optional<MatchOutcome> match;
  std::vector<std::string> notes;
};

}  // namespace heapbuddy
