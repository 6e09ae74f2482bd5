#pragma once

#include <vector>

#include "libheapbuddy/analysis/run/type_series.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// {snapshot, time_ms, allocated_bytes, gc, kind, mark}; `mark` is null, "detailed", "requested"
// or "peak".
Value::Object point_members(const Profile& profile, const GraphPoint& point, size_t index);

// A row per point. The heading says so when the growth is outside the managed heap.
Report graph_report(const Profile& profile, std::vector<GraphPoint> points);

// A row per point, whose "live_bytes" has a member for each name in the field "types".
Report type_graph_report(const Profile& profile, std::vector<GraphPoint> points, TypeSeries series);

}  // namespace heapbuddy
