#pragma once

#include <optional>

#include "profiler/stacks/frame_rules.h"

namespace heapbuddy::arm64 {

std::optional<FrameLayout> layout_from_prologue(Bytes code);

constexpr Processor kProcessor = {{.fp = 29, .sp = 31, .return_address = 30}, layout_from_prologue};

}  // namespace heapbuddy::arm64
