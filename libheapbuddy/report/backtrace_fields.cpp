#include "libheapbuddy/report/backtrace_fields.h"

namespace heapbuddy {

Value frame_value(const Symbols& symbols, FrameId frame) {
  const auto [method, file, line] = symbols.frame(frame);
  const bool located = file != kNoFile;
  return Value::Object{{"method", symbols.method(method).name},
                       {"file", located ? Value(symbols.file_path(file)) : Value()},
                       {"line", located ? Value(line) : Value()}};
}

Value::Object backtrace_members(const Symbols& symbols, StackId stack) {
  Value::List frames;
  for (const FrameId frame : symbols.frames_of(stack)) {
    if (!symbols.is_wrapper(frame)) frames.push_back(frame_value(symbols, frame));
  }
  Value::Object members;
  members.push_back({"truncated", symbols.root_of(stack) == kTruncatedStack});
  members.push_back({"overflow", symbols.root_of(stack) == kOverflowStack});
  members.push_back({"frames", std::move(frames)});
  return members;
}

}  // namespace heapbuddy
