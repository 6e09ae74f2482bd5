#pragma once

#include <optional>

#include "libheapbuddy/analysis/run/memory_parts.h"

namespace heapbuddy {

// A part of RSS that was still rising late in the run, with what it gained in the second half. No
// site need show that: a block that is allocated once becomes resident only as it is filled.
std::optional<MemoryPart> find_growing_part(const Profile& profile);

}  // namespace heapbuddy
