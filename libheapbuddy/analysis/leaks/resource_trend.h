#pragma once

#include "libheapbuddy/analysis/leaks/resource_series.h"
#include "libheapbuddy/analysis/leaks/trend.h"

namespace heapbuddy {

struct ResourceTrend {
  Finding finding;
  Amount growth;
};

// `per_sample` is how many a recorded one stands for.
ResourceTrend judge_resource(const ResourceSeries& series, size_t set, double per_sample,
                             bool has_ended_normally);

}  // namespace heapbuddy
