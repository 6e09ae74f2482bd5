#pragma once

#include <string>

#include "libheapbuddy/report/report.h"

// Values as people read them. The results are not yet made safe for a terminal.
namespace heapbuddy {

// Null where the column does not apply to the row, which shows as a blank.
const Value* cell_of(const Value& row, const Column& column);

// "n/a" for null.
std::string format_cell(const Value& value, Unit unit);

// "Shop:Checkout ()  Shop.cs:41", from a frame_value().
std::string format_frame(const Value& frame);

}  // namespace heapbuddy
