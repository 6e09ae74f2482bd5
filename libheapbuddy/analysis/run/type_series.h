#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/graph_points.h"
#include "libheapbuddy/base/progress.h"

namespace heapbuddy {

// Live bytes by type, from the type tables.
struct TypeSeries {
  struct Line {
    TypeId type = 0;
    std::vector<uint64_t> live_bytes;  // one for each point
  };

  std::vector<Line> lines;            // the types that reach the most, largest first
  std::vector<uint64_t> other_bytes;  // all the rest that match
};

// Reads the profile's log once more, for the tables of just these points. One that lies between
// collections has the figures of the latest.
TypeSeries read_type_series(const Profile& profile, const std::vector<GraphPoint>& points,
                            size_t max_types, const std::string& match = {},
                            const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
