#pragma once

#include <string>

#include "libheapbuddy/report/report.h"

// Values as people read them. The results are not yet made safe for a terminal.
namespace heapbuddy {

// Null where the column does not apply to the row, which shows as a blank.
const Value* cell_of(const Value& row, const Column& column);

// "n/a" for null.
std::string format_cell(const Value& value, Unit unit);

// Text has names as the source has them. JSON, CSV and the exports have the runtime's.
enum class Spelling { kSource, kRuntime };

// "Shop.Checkout ()  Shop.cs:41", from a frame_value().
std::string format_frame(const Value& frame, Spelling spelling = Spelling::kSource);

// "Shop.Checkout  Shop.cs:41", for where the arguments would leave no room for the line.
std::string format_frame_briefly(const Value& frame);

}  // namespace heapbuddy
