#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/budgets/budgets.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// A BudgetResult as it is shown.
struct CheckRow {
  std::string check;  // the option's name
  Unit unit = Unit::kBytes;
  Value limit;
  Value at_least;
  Value at_most;
  Verdict verdict = Verdict::kPassed;
  std::string remark;
  Table offenders;  // the worst few, for a failure

  // The bound that decided the verdict.
  const Value& actual() const {
    return verdict == Verdict::kPassed && !is_passed_within_noise() ? at_most : at_least;
  }
  bool is_passed_within_noise() const {
    return verdict == Verdict::kPassed && at_most.number() > limit.number();
  }
};

// `match` is that of the Budgets. This may read the log again, and the row refers to `profile`.
CheckRow check_row(const Profile& profile, const std::string& match, const BudgetResult& result);

Report check_report(const Profile& profile, const std::vector<CheckRow>& results);

}  // namespace heapbuddy
