#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/holder_history.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// Those of the log's censuses that are worth unpacking, in order: all of a short run's, and of a
// long run's some tens.
std::vector<PackedCensus> chosen_censuses(const Profile& profile,
                                          uint64_t last_collection = UINT64_MAX);

struct DumpChoice {
  std::optional<uint64_t> number;  // that must be readable, and after which nothing is used
  uint64_t max_bytes = UINT64_MAX;
  ProgressCallback report_progress = {};
};

// The same, with censuses made of the log's dumps where it has none of their moment. A dump that
// cannot be read adds a note.
std::vector<IndexedCensus> censuses_of(const Profile& profile, const DumpChoice& choice,
                                       std::vector<std::string>& notes);

// `allocated_bytes` is the run's work at the dump, or 0 if that is not known.
void add_census_of(const HeapGraph& graph, uint64_t allocated_bytes, std::vector<Census>& censuses);

}  // namespace heapbuddy
