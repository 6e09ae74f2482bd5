#pragma once

#include <optional>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

enum class Axis { kTime, kBytesAllocated };

struct GraphOptions {
  size_t max = 100;  // exceeded only if the first, last, peak and requested ones are more
  size_t detailed_every = 10;
  Axis axis = Axis::kTime;
};

// The program's size at the start, after a collection, between collections or at the end.
struct GraphPoint {
  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
  // These three add up to the managed heap.
  uint64_t live_bytes = 0;      // what the latest collection left, so the peak has the most
  uint64_t new_bytes = 0;       // allocated since then
  uint64_t overhead_bytes = 0;  // held by the collector, with no object in it
  bool knows_overhead = true;
  // Each is empty where it was not measured.
  std::optional<uint64_t> stack_bytes;
  std::optional<uint64_t> rss_bytes;
  std::optional<uint64_t> profiler_bytes;

  std::optional<uint64_t> latest_gc;
  const Collection* collection = nullptr;  // the one whose outcome this is, in the Profile
  bool is_detailed = false;  // has a collection whose counters are known; peak and requested do
  bool is_peak = false;
  bool is_requested = false;  // a heap dump was written
  bool is_marked = false;     // the last before a mark

  uint64_t heap_bytes() const { return live_bytes + new_bytes + overhead_bytes; }
  std::optional<uint64_t> known_heap_bytes() const {
    return knows_overhead ? std::optional(heap_bytes()) : std::nullopt;
  }
  uint64_t position(Axis axis) const { return axis == Axis::kTime ? time_us : allocated_bytes; }
};

// In order, and never empty. Thins a long run by dropping the points that span the least.
std::vector<GraphPoint> graph_points_of(const Profile& profile, const GraphOptions& options = {});

// How RSS rose from its first reading to its highest, and how much of that is accounted for.
struct ProcessGrowth {
  uint64_t rss_bytes = 0;
  uint64_t heap_bytes = 0;
  uint64_t profiler_bytes = 0;
  uint64_t outside_bytes = 0;  // the rest

  // Whether the rest is the larger part, and more than the runtime's own start-up explains.
  bool is_mostly_outside() const;
};

// Empty if the log has no RSS.
std::optional<ProcessGrowth> process_growth(const Profile& profile);

}  // namespace heapbuddy
