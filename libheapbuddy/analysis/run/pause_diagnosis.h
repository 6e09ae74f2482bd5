#pragma once

#include <cstdint>
#include <optional>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// What Mono calls a collection that GC.Collect asked for.
constexpr std::string_view kCollectCallReason = "user request";

// Pauses as the program would have them without the profiler: less its share of each, and without
// the collections that it forced or that came after Main.
struct NetPauses {
  uint64_t count = 0;
  uint64_t total_ns = 0;
  uint64_t longest_ns = 0;

  void add(const Collection& collection);
};

enum class PauseAdvice {
  kNoneNeeded,
  kRemoveCollectCalls,
  kConcurrentMajors,
  kLargerNursery,
  kSmallerNursery,
  kKeepLess,  // no setting is likely to help
};

struct PauseDiagnosis {
  // Of a run whose collections are not all at hand, only the latest are judged: this many.
  std::optional<uint64_t> latest_judged;
  NetPauses all;
  double share = 0;  // of the time that is not the profiler's pauses

  // The longest tenth of the pauses. The driver is the kind and reason with most of their time, and
  // the rest describes those of the driver.
  const CollectionEntry* driver = nullptr;
  NetPauses long_pauses;
  uint64_t mean_live_bytes = 0;
  uint64_t mean_promoted_bytes = 0;
  std::optional<size_t> main_phase;  // one that takes over half

  PauseAdvice advice = PauseAdvice::kNoneNeeded;
  uint64_t nursery_bytes = 0;  // to try
};

PauseDiagnosis diagnose_pauses(const Profile& profile, uint64_t duration_us);

}  // namespace heapbuddy
