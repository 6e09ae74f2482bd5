#pragma once

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/symbols.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// {method, file, line, readable_method}; the file and line are null without symbols.
Value frame_value(const Symbols& symbols, FrameId frame);

// A row's "frames", innermost first, and whether they are "truncated" or an "overflow".
Value::Object backtrace_members(const Symbols& symbols, StackId stack);

// `members`, between a row's "type" and its "readable_type".
Value::Object typed(const std::string& type, Value::Object members = {});

// The innermost few frames of the program's own; without any, the innermost of all.
Value::List own_frames(const Symbols& symbols, StackId stack, const Charging& charging);

}  // namespace heapbuddy
