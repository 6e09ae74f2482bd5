#pragma once

#include <functional>

#include "libheapbuddy/read/log_reader.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// Calls `receive` for each record, or each entry of one, with an object of its "offset", its
// "record" kind and its "fields". Stops when that returns false.
void list_records(LogReader& log, const std::function<bool(const Value& entry)>& receive);

}  // namespace heapbuddy
