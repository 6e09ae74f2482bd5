#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// The totals and percentiles of any number of collections, in fixed memory.
class PauseTally {
 public:
  void add(const CollectionEntry& collection);
  void add(const OmittedCollections& omitted);

  uint64_t count() const { return count_; }
  uint64_t forced() const { return count_ - own_count_; }
  const Collection& total() const { return total_; }

  // Of the pauses that the profiler did not force, by nearest rank, so each really happened. Past a
  // million of them, or with omitted ones, only the longest is exact.
  std::optional<uint64_t> percentile_ns(uint64_t percent);
  bool is_exact() const { return pauses_.size() == own_count_; }

 private:
  uint64_t count_ = 0;
  uint64_t own_count_ = 0;
  Collection total_;
  uint64_t longest_ns_ = 0;
  std::vector<uint64_t> pauses_;
  PauseHistogram histogram_;
};

}  // namespace heapbuddy
