#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// Whether a collection with that reason held up the program's work: the profiler did not force it,
// and it is not the one at shutdown.
constexpr bool is_own_pause(std::string_view reason) {
  return !is_forced_reason(reason) && reason != kShutdownReason;
}

// The totals and percentiles of any number of collections, in fixed memory.
class PauseTally {
 public:
  void add(const CollectionEntry& collection);
  void add(const OmittedCollections& omitted);

  uint64_t count() const { return count_; }
  uint64_t forced() const { return forced_count_; }
  const Collection& total() const { return total_; }

  uint64_t own_count() const { return own_count_; }
  uint64_t own_ns() const { return own_ns_; }
  // Of the program's own pauses, by nearest rank, so each really happened. Past a
  // million of them, or with omitted ones, only the longest is exact.
  std::optional<uint64_t> percentile_ns(uint64_t percent);
  bool is_exact() const { return pauses_.size() == own_count_; }

 private:
  uint64_t count_ = 0;
  uint64_t forced_count_ = 0;
  uint64_t own_count_ = 0;
  uint64_t own_ns_ = 0;
  Collection total_;
  uint64_t longest_ns_ = 0;
  std::vector<uint64_t> pauses_;
  PauseHistogram histogram_;
};

}  // namespace heapbuddy
