#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"

// What the levels of the contexts show where no census does. The holders stay unknown.
namespace heapbuddy {

// The groups of sites that grew up to an exact checkpoint, or may have, and the largest that did
// not. What the `last` one has lost is marked as freed at the end.
std::vector<Cause> find_site_causes(const Run& run, size_t checkpoint, size_t last);

// What has piled up since the collection of that number, or since the start, beyond all that its
// sites ever had. No major or census has told whether it is garbage.
std::vector<Cause> find_unexamined(const Run& run, std::optional<uint64_t> examined_gc);

}  // namespace heapbuddy
