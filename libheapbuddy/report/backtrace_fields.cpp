#include "libheapbuddy/report/backtrace_fields.h"

#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

Value frame_value(const Symbols& symbols, FrameId frame) {
  const auto [method, file, line] = symbols.frame(frame);
  const bool located = file != kNoFile;
  return Value::Object{{"method", symbols.method(method).name},
                       {"file", located ? Value(symbols.file_path(file)) : Value()},
                       {"line", located ? Value(line) : Value()},
                       {"readable_method", symbols.readable_name(method)},
                       {"assembly", symbols.method(method).assembly}};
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

Value::Object typed(const std::string& type, Value::Object members) {
  members.insert(members.begin(), {"type", type});
  members.push_back({"readable_type", readable_type(type)});
  return members;
}

Value::List own_frames(const Symbols& symbols, StackId stack, const Charging& charging) {
  constexpr size_t kMaxOwnFrames = 3;
  const std::vector<FrameId> frames = symbols.frames_of(stack);
  Value::List own;
  enum Whose { kUsers, kNotFrameworks, kAnyones };
  for (const Whose whose : {kUsers, kNotFrameworks, kAnyones}) {
    for (const FrameId frame : frames) {
      if (own.size() == kMaxOwnFrames || symbols.is_wrapper(frame)) continue;
      const std::string& assembly = symbols.method(symbols.frame(frame).method).assembly;
      if (whose == kUsers ? charging.own_code.is_users(assembly)
                          : whose == kAnyones || charging.own_code.includes(assembly)) {
        own.push_back(frame_value(symbols, frame));
      }
    }
    if (!own.empty()) break;
  }
  return own;
}

}  // namespace heapbuddy
