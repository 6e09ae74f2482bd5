#pragma once

#include <optional>

#include "profiler/stacks/frame_rules.h"

namespace heapbuddy::x86_64 {

std::optional<FrameLayout> layout_from_prologue(Bytes code);

// Of one of Mono's pieces of code for exceptions, if that is a trampoline that throws. Its one call
// returns to its last byte.
std::optional<FrameLayout> layout_of_throw(Bytes code);

// Whether the last instruction is one by which Mono's code calls a function at a fixed address.
bool ends_with_call(Bytes code);

constexpr Processor kProcessor = {
    {.fp = 6, .sp = 7, .return_address = 16}, layout_from_prologue, ends_with_call};

}  // namespace heapbuddy::x86_64
