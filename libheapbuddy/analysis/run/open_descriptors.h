#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// The descriptors that one line opened. It is the innermost line of the program's own, or else the
// innermost managed one.
struct DescriptorLine {
  std::optional<FrameId> frame;  // none for all that were opened without a managed frame
  ResourceCounters counters;
};

// The lines that have descriptors open, the one with most first. Nothing if the log does not count
// descriptors.
std::optional<std::vector<DescriptorLine>> open_descriptors(const Profile& profile);

}  // namespace heapbuddy
