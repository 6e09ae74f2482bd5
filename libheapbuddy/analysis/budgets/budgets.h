#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/analysis/run/peak.h"

namespace heapbuddy {

// By how much a figure may exceed an earlier run's: the sum of both.
struct Increase {
  double percent = 0;
  uint64_t bytes = 0;
};

struct Budgets {
  std::optional<uint64_t> allocated_bytes;
  std::optional<uint64_t> live_bytes;  // at the end
  std::optional<uint64_t> peak_bytes;
  std::optional<std::chrono::nanoseconds> pause;
  bool no_leaks = false;
  std::string match;  // narrows all but the pause and RSS, which belong to no type
  std::optional<uint64_t> rss_bytes = {};
  const Profile* baseline = nullptr;
  Increase max_increase = {};
};

// A check passes only if the log proves that the limit held, and fails only if it proves an excess.
// Against a baseline, an excess that lies within the noise of the two logs passes too.
enum class Verdict { kPassed, kUnknown, kFailed };

enum class Budget {
  kAllocated,
  kLive,
  kPeak,
  kPause,
  kNoLeaks,
  kRss,
  kAllocatedIncrease,
  kLiveIncrease
};

struct BudgetResult {
  Budget budget = Budget::kAllocated;
  uint64_t limit = 0;            // in bytes, nanoseconds or causes
  std::optional<Bounds> bounds;  // empty if the log has no such figure
  Verdict verdict = Verdict::kPassed;
  std::string remark = {};  // why there is no verdict, or what a failure's figure counts

  // Where the offenders of a failure are.
  std::optional<uint64_t> collection = {};  // after which the bytes were live, unless at the end
  std::vector<const CollectionEntry*> long_pauses = {};
  Diagnosis diagnosis = {};
  const Profile* baseline = nullptr;
};

// `diagnosis` is needed only with `no_leaks`. Live bytes take further readings
// of the log. The results refer to `profile`.
std::vector<BudgetResult> check_budgets(const Profile& profile, const Diagnosis& diagnosis,
                                        const Budgets& budgets);

}  // namespace heapbuddy
