#pragma once

#include <string>

#include "libheapbuddy/analysis/heap/dominators.h"
#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/heap/object_values.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The objects that `wanted` names, as for an ObjectChoice, those that retain most first. `profile`
// is the dump's log, which gives ages in seconds; it may be null.
Report inspect_report(const HeapGraph& graph, const Dominators& dominators, const Profile* profile,
                      const std::string& wanted, size_t limit, ObjectValues::Limits limits);

}  // namespace heapbuddy
