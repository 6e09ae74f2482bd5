#pragma once

#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks.h"

namespace heapbuddy {

struct Budgets {
  std::optional<uint64_t> allocated_bytes;
  std::optional<uint64_t> live_bytes;  // at the end
  std::optional<uint64_t> peak_bytes;
  std::optional<std::chrono::nanoseconds> pause;
  bool no_leaks = false;
  std::string match;  // narrows all but the pause, which belongs to no type
};

// A log that shows an excess fails, however little else it holds. One that shows none passes only
// if it would have shown it.
enum class Verdict { kPassed, kUnknown, kFailed };

struct BudgetResult {
  std::string check;  // the option's name
  Unit unit = Unit::kBytes;
  Value limit;
  Value actual;
  Verdict verdict = Verdict::kPassed;
  std::string doubt;  // why a pass could not be trusted
  Table offenders;    // the worst few, for a failure
};

// `history` has watched `profile` being read if `no_leaks` is set. A peak takes further readings of
// the log. The results refer to `profile`.
std::vector<BudgetResult> check_budgets(const Profile& profile, const LiveHistory& history,
                                        const Budgets& budgets);

// A row for each result.
Report budgets_report(const Profile& profile, const std::vector<BudgetResult>& results);

}  // namespace heapbuddy
