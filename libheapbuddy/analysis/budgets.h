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

// A check passes only if the log proves that the limit held, and fails only if it proves an excess.
enum class Verdict { kPassed, kUnknown, kFailed };

struct BudgetResult {
  std::string check;  // the option's name
  Unit unit = Unit::kBytes;
  Value limit;
  Value at_least;
  Value at_most;
  Verdict verdict = Verdict::kPassed;
  std::string remark;  // why there is no verdict, or what a failure's figure counts
  Table offenders;     // the worst few, for a failure

  // The bound that decided.
  const Value& actual() const { return verdict == Verdict::kPassed ? at_most : at_least; }
};

// `history` has watched `profile` being read if `no_leaks` is set. Live bytes take further readings
// of the log. The results refer to `profile`.
std::vector<BudgetResult> check_budgets(const Profile& profile, const LiveHistory& history,
                                        const Budgets& budgets);

// A row for each result.
Report budgets_report(const Profile& profile, const std::vector<BudgetResult>& results);

}  // namespace heapbuddy
