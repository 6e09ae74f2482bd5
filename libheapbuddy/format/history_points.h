#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libheapbuddy/format/records.h"

// Which moments of a long run are worth keeping. The module thins a log by this, and a reader the
// collections that it holds in memory.
namespace heapbuddy {

struct HistoryPoint {
  // From the least to the most telling.
  enum class Rank : uint8_t { kPartial, kReading, kMinor, kMajor };

  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
  uint64_t live_bytes = 0;  // of a collection
  uint64_t rss_bytes = 0;
  uint64_t stop_ns = 0;  // of a collection that the profiler did not force
  Rank rank = Rank::kReading;
  bool has_survivors = false;
  bool is_needed = false;

  static HistoryPoint of(const Collection& collection);
  static HistoryPoint of(const Progress& progress);
};

// The survivor tables that `leaks` reads, by index: the last two, and before them the one with the
// most live bytes. The latest is first.
std::vector<size_t> needed_survivor_tables(std::span<const HistoryPoint> points);

// Whether to keep each point: two to three times `density` of them, and those that are needed. They
// are spread over time and over work, and lie closer near the end. The first, the latest
// `density / 2`, the peaks and the longest pauses are among them. Choosing again from these and
// later points leaves the spread as even as one choice from the whole run would.
std::vector<bool> choose_points(std::span<const HistoryPoint> points, size_t density);

}  // namespace heapbuddy
