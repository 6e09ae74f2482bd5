#pragma once

#include <functional>
#include <string_view>

#include "libheapbuddy/analysis/heap/dominators.h"
#include "libheapbuddy/analysis/heap/holder_tree.h"
#include "libheapbuddy/analysis/heap/retained_sizes.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/selection.h"

// The views of `retained`. Each report refers to the graph. Within a row, an object that another
// of that row retains is not counted twice. The first three throw an Error for an unknown sort key.
namespace heapbuddy {

constexpr const char* kRetainedSortKeys = "retained, shallow, count or name";

Report retained_by_type(const HeapGraph& graph, const Dominators& dominators,
                        const Selection& selection);
Report retained_by_site(const HeapGraph& graph, const Dominators& dominators,
                        const Selection& selection, const Charging& charging = {});

// The objects that no other retains; with --match, those that no other matching object retains.
Report retained_by_object(const HeapGraph& graph, const Dominators& dominators,
                          const Selection& selection);

// A row for each node of holder_tree(), in preorder, with its "depth".
Report retained_tree(const HeapGraph& graph, const Dominators& dominators, size_t limit,
                     const HolderTreeLimits& limits = {});

// The parts of these reports, for those of a census. Only the rows that are shown get sorted.
void sort_retained(std::vector<RetainedSize>& rows, const Selection& selection,
                   const std::function<std::string_view(uint32_t type)>& name_of_type);
Value::Object retained_members(const std::string& type, uint64_t objects, uint64_t shallow_bytes,
                               uint64_t retained_bytes, uint64_t heap_bytes);
std::vector<Column> retained_columns(const std::vector<Column>& more);
std::vector<Column> retained_object_columns();
std::vector<Column> retained_tree_columns();

}  // namespace heapbuddy
