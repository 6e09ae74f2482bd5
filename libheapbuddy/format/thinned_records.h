#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libheapbuddy/format/records.h"

// What stands in for the records that max-size has thinned out of a log.
namespace heapbuddy {

// Records were left out between the previous collection, progress or mark and the next.
struct Gap {
  static constexpr Tag kTag = Tag::kGap;
  uint64_t end_us = 0;
  uint64_t resizes = 0;
  uint64_t max_live_bytes = 0;  // garbage included

  static void fields(auto& self, auto& visit) {
    visit("end_us", self.end_us);
    visit("resizes", self.resizes);
    visit("max_live_bytes", self.max_live_bytes);
  }
};

// Counts pauses in buckets, eight to each doubling of their length.
struct PauseHistogram {
  uint16_t first_bucket = 0;
  std::vector<uint64_t> counts;

  void add(uint64_t pause_ns);
  void add(const PauseHistogram& other);

  // The middle of the bucket that has the pause of that rank, from 1: within 6% of its length.
  uint64_t pause_ns_at(uint64_t rank) const;

 private:
  void add_to_bucket(size_t bucket, uint64_t count);
};

// The collections of one kind and reason in the Gap that this follows. Such a gap ends with a
// Collection.
struct OmittedCollections {
  static constexpr Tag kTag = Tag::kOmitted;
  uint64_t count = 0;
  std::string reason;
  Collection total = {};  // has their kind, and the sums of their costs
  uint64_t longest_pause_ns = 0;
  uint64_t longest_stop_ns = 0;
  PauseHistogram pauses = {};

  void add(const Collection& collection);
  void add(const OmittedCollections& other);

  static void fields(auto& self, auto& visit) {
    auto& total = self.total;
    visit("count", self.count);
    visit("kind", total.kind);
    visit("reason", self.reason);
    visit("pause_ns", total.pause_ns);
    visit("profiler_ns", total.profiler_ns);
    for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      visit(kPhaseNames[phase], total.phases_ns[phase]);
    }
    visit("freed_objects", total.freed_objects);
    visit("freed_bytes", total.freed_bytes);
    visit("promoted_bytes", total.promoted_bytes);
    visit("pinned_objects", total.pinned_objects);
    visit("heap_gained_bytes", total.heap_gained_bytes);
    visit("heap_released_bytes", total.heap_released_bytes);
    visit("longest_pause_ns", self.longest_pause_ns);
    visit("longest_stop_ns", self.longest_stop_ns);
    visit("first_bucket", self.pauses.first_bucket);
    visit("pauses", self.pauses.counts);
  }
};

}  // namespace heapbuddy
