#pragma once

#include <optional>
#include <span>

#include "libheapbuddy/analysis/leaks/causes/cause.h"
#include "libheapbuddy/analysis/leaks/causes/run.h"
#include "libheapbuddy/analysis/leaks/series/holder_history.h"
#include "libheapbuddy/analysis/run/memory_parts.h"

// Growth that no holder or site shows, and that still forbids an all-clear.
namespace heapbuddy {

// A part of RSS that was still rising late in the run, with what it gained. A block that is
// allocated once becomes resident only as it is filled.
std::optional<MemoryPart> find_growing_part(const Run& run);

// What the reachable objects gained outside the structures that were judged.
std::optional<MemoryPart> find_spread_growth(const Run& run,
                                             std::span<const IndexedCensus> censuses,
                                             std::span<const Cause> structures);

}  // namespace heapbuddy
