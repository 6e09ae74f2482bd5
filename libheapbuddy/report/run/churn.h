#pragma once

#include <optional>
#include <string>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/report.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

// `per` names the mark that divides the run; by default the commonest does.
Report churn_report(const Profile& profile, const Selection& selection, const Charging& charging,
                    const std::optional<std::string>& per = std::nullopt);

}  // namespace heapbuddy
