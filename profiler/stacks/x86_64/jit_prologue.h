#pragma once

#include <optional>

#include "profiler/stacks/frame_rules.h"

namespace heapbuddy::x86_64 {

std::optional<FrameLayout> layout_from_prologue(Bytes code);

// Of one of Mono's pieces of code for exceptions, if that is a trampoline that throws. Its one call
// returns to its last byte.
std::optional<FrameLayout> layout_of_throw(Bytes code);

constexpr Processor kProcessor = {{.fp = 6, .sp = 7, .return_address = 16}, layout_from_prologue};

}  // namespace heapbuddy::x86_64
