#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "profiler/native/block_table.h"
#include "profiler/native/mapping_table.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

struct Residency {
  ResidentParts parts;
  std::vector<uint64_t> untouched_bytes;  // by site
};

// Finds whose the resident pages are. The kernel gives exact figures for each of its areas, but
// joins neighbouring ones, so an area with several owners is divided by asking about each page.
class ResidencyMeter {
 public:
  ResidencyMeter();

  // Its time grows with the process. Nothing if the kernel does not tell.
  std::optional<Residency> measure(const MappingTable& mappings, const BlockTable& blocks,
                                   const SiteTable& sites) const;

 private:
  HeldFile smaps_;
};

}  // namespace heapbuddy
