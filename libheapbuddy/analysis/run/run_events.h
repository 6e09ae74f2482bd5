#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <vector>

#include "libheapbuddy/model/cursors.h"

namespace heapbuddy {

// Something that happened in a run, once or several times in a row.
struct RunEvent {
  enum Kind : uint8_t { kStart, kAllocation, kCollection, kPhases, kResize, kDump, kNotice, kExit };

  Kind kind = kStart;
  uint64_t time_us = 0;
  uint64_t count = 1;
  uint64_t bytes = 0;  // allocated, or freed; of a resize, the heap's after the last
  uint64_t pause_ns = 0;
  size_t index = 0;                 // in the Profile's dumps or notices
  CollectionEntry collection = {};  // the last
};

// The events of the wanted kinds in order of time, with repeats condensed into one.
class RunEventCursor {
 public:
  RunEventCursor(const Profile& profile, std::vector<bool> wanted);
  std::optional<RunEvent> next();

 private:
  std::optional<RunEvent> next_wanted();
  std::optional<RunEvent> next_of_any_kind();
  void read_collection();
  void add_allocations(const Usage& usage);

  const Profile& profile_;
  const std::vector<bool> wanted_;
  CollectionCursor collections_;
  ResizeCursor resizes_;
  // Each of these three is in order of time, and comes first among equals in this order.
  std::deque<RunEvent> of_collection_{1};
  const Resize* resize_ = resizes_.next();
  std::deque<RunEvent> rare_;

  bool has_collections_ = true;
  bool has_ended_ = false;
  Usage counted_;
  uint64_t resumed_us_ = 0;
  std::optional<RunEvent> upcoming_;
};

}  // namespace heapbuddy
