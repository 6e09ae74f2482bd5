#pragma once

#include <string>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/census/shape_table.h"
#include "libheapbuddy/format/census_records.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The objects of a type, in a row for each shape of path from a root, with their allocation sites.
// The row of objects without a path is never cut by the limit. The report refers to the graph.
Report why_report(const HeapGraph& graph, const std::string& type, size_t limit = SIZE_MAX,
                  const Charging& charging = {});

// The parts of that report, for one of a census. `root_kind` is empty if there is no path.
Value::Object path_members(const std::string& type, Amount amount, const Value& average_age,
                           const ShapeTable& shapes, ShapeId shape,
                           std::optional<RootKind> root_kind);
std::vector<Column> why_columns();

}  // namespace heapbuddy
