#pragma once

#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// The run at a Progress record or a collection.
struct Reading {
  enum class Kind { kProgress, kMinor, kMajor };

  Kind kind = Kind::kProgress;
  uint64_t gc = 0;  // of a collection
  uint64_t time_us = 0;
  uint64_t allocated_bytes = 0;
  size_t contexts = 0;  // that had allocated by then; their ids are in order of first use
};

// What a set of contexts had at one Reading. `live` includes garbage, unless that was a major.
struct Level {
  Amount allocated;
  Amount live;
};

// The levels of some sets of contexts over a whole run. The first reading is its start.
struct ContextSeries {
  std::vector<Reading> readings;
  std::vector<std::vector<Level>> levels;  // by set, then reading
  Reading origin;  // where the judged part of the run starts; the first reading is at that moment
  size_t chosen = 0;  // the reading of the collection that was asked for

  // When the run had allocated that much, interpolated.
  double time_us_at(double allocated_bytes) const;
};

// Replays the log. Keeps a few hundred readings, spread over both time and work, and collection
// `gc` among them.
ContextSeries measure_series(const Profile& profile,
                             const std::vector<std::vector<ContextId>>& sets, uint64_t gc);

}  // namespace heapbuddy
