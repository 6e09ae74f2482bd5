#pragma once

#include <optional>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/stacks/frame_rule.h"

namespace heapbuddy {

// The layout of a method that Mono compiled, JIT or AOT, read from its first instructions: Mono
// exports no unwind information. Nothing for any other shape of code, LLVM's included.
std::optional<FrameLayout> layout_from_prologue(Bytes code);

}  // namespace heapbuddy
