#pragma once

#include <cstdint>
#include <optional>

#include "profiler/stacks/frame_rule.h"

namespace heapbuddy {

// DWARF's numbers for the registers that a walk follows.
struct DwarfRegisters {
  uint8_t fp;
  uint8_t sp;
  uint8_t return_address;
};

struct NativeFrame {
  bool has_unwind_information = false;
  std::optional<FrameLayout> layout;  // nothing for a signal frame or a computed one
};

// Reads the .eh_frame entry that covers a return address in the runtime, libc or a host program.
//
// libunwind could do this, but it exports its own _Unwind_* functions, and Mono loads modules
// globally: C++ exceptions in libraries that the program loads later would mix two unwinders.
NativeFrame describe_native_frame(DwarfRegisters registers, uintptr_t return_address);

}  // namespace heapbuddy
