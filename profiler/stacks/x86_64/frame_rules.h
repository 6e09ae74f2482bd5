#pragma once

#include <optional>

#include "profiler/stacks/frame_rule.h"

namespace heapbuddy {

// The rule for a return address in `managed`, or without that in native code. It is kUnknown for
// native code that has no unwind information, such as Mono's trampolines.
FrameRule read_frame_rule(uintptr_t return_address, const std::optional<ManagedCode>& managed);

}  // namespace heapbuddy
