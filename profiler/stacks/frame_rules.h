#pragma once

#include <optional>

#include "profiler/stacks/frame_rule.h"
#include "profiler/stacks/native_frames.h"

namespace heapbuddy {

// What it takes to read frame rules from one processor's code.
struct Processor {
  DwarfRegisters registers;
  // The layout of a method that Mono compiled, JIT or AOT, read from its first instructions: Mono
  // exports no unwind information. Nothing for any other shape of code, as LLVM's mostly is.
  std::optional<FrameLayout> (*layout_from_prologue)(Bytes code);
  bool (*ends_with_call)(Bytes code) = nullptr;
};

// The rule for a return address in `managed`, or without that in native code. It is kUnknown for
// native code that has no unwind information, such as Mono's trampolines.
FrameRule read_frame_rule(const Processor& processor, uintptr_t return_address,
                          const std::optional<ManagedCode>& managed);

}  // namespace heapbuddy
