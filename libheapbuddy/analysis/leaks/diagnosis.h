#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/cause.h"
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
  kNoMajor,          // none, or none recent enough, while the heap grew
  kTooFewMajors,     // for a log without censuses
  kFreedUnexamined,  // what piled up was dead by the first major, at the exit
  kUnclear,          // something fits both a leak and a bounded structure
  kTooFewSamples,
};

// What --match made of a diagnosis.
struct MatchOutcome {
  std::string text;
  bool is_found = true;     // in any name of the recording
  size_t other_causes = 0;  // which it left out
};

// The answer of `leaks`.
struct Diagnosis {
  LeakVerdict verdict = LeakVerdict::kUnknown;
  Obstacle obstacle = Obstacle::kNone;
  std::vector<Cause> causes;         // strongest first
  std::vector<Cause> unproven;       // what may be growing
  std::vector<Cause> not_leaks;      // the largest structures that are bounded
  std::optional<Cause> working_set;  // what a batch program built, and let go of when it was done
  std::optional<uint64_t> gc;        // the latest collection that was examined
  std::optional<uint64_t> dump;      // the one that shows the strongest cause, or else the latest
  std::optional<ProcessGrowth>
      outside_heap;  // set if most of the process's growth is there, unrecorded
  std::optional<MemoryPart> growing_part;  // of RSS, where no cause can be named
  std::optional<MatchOutcome> match;
  std::vector<std::string> notes;
};

}  // namespace heapbuddy
