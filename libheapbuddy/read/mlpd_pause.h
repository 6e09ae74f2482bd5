#pragma once

#include <algorithm>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/read/mlpd_tracker.h"

namespace heapbuddy::mlpd {

// The events from the stopping of the world to its restart.
class Pause {
 public:
  // SGen starts and ends its collections inside a pause. Boehm starts its one before the pause,
  // and ends it afterwards.
  void add(GcEvent event, bool is_major, uint64_t time_ns) {
    switch (event) {
      case GcEvent::kStopping: start_ns_ = time_ns; break;
      case GcEvent::kStopped: stopped_ns_ = time_ns; break;
      case GcEvent::kStart:
        has_started_major_ |= is_major;
        is_boehms_ = !start_ns_;
        break;
      case GcEvent::kEnd:
        if (start_ns_) end_collection(is_major, is_major && !has_started_major_, time_ns);
        break;
      case GcEvent::kRestarting:
        restarting_ns_ = time_ns;
        if (is_boehms_) end_collection(true, false, time_ns);
        break;
    }
  }

  void add(Root root) {
    if (std::exchange(roots_after_, ended_.size()) != ended_.size()) roots.clear();
    roots.push_back(root);
  }

  size_t collections() const { return ended_.size(); }
  uint64_t stopped_ns() const { return stopped_ns_; }
  bool is_boehms() const { return is_boehms_; }
  bool has_major() const { return std::ranges::any_of(ended_, &Ended::is_major); }
  // Boehm's heapshots are empty.
  bool has_heapshot() const { return heapshot_end_ns && !heapshot.objects.empty(); }

  // With its kind and its share of the pause. The run began at `origin_ns`.
  Collection collection(size_t index, uint64_t origin_ns) const {
    const Ended& ended = ended_[index];
    const bool is_last = index + 1 == ended_.size();
    const uint64_t from_ns =
        index == 0 ? start_ns_.value_or(stopped_ns_) : ended_[index - 1].time_ns;
    Collection collection;
    collection.kind = ended.is_major ? CollectionKind::kMajor : CollectionKind::kMinor;
    collection.concurrent = ended.is_concurrent;
    collection.time_us = excess(from_ns, origin_ns) / 1000;
    collection.pause_ns = excess(is_last ? end_ns.value_or(0) : ended.time_ns, from_ns);
    if (index == 0) collection.phases_ns[kSuspend] = excess(stopped_ns_, from_ns);
    if (is_last) {
      collection.profiler_ns =
          std::min(collection.pause_ns, excess(heapshot_end_ns.value_or(0), restarting_ns_));
    }
    return collection;
  }

  Moves moves;
  std::vector<Root> roots;  // of its last collection
  Heapshot heapshot;
  std::optional<uint64_t> heapshot_end_ns;
  std::optional<uint64_t> end_ns;

 private:
  struct Ended {
    bool is_major;
    bool is_concurrent;
    uint64_t time_ns;
  };

  void end_collection(bool is_major, bool is_concurrent, uint64_t time_ns) {
    constexpr size_t kMaxCollections = 100;
    require_room("collections in a pause", ended_.size(), kMaxCollections);
    moves.count_collection();
    ended_.push_back({is_major, is_concurrent, time_ns});
  }

  std::optional<uint64_t> start_ns_;
  uint64_t stopped_ns_ = 0;
  uint64_t restarting_ns_ = 0;
  bool has_started_major_ = false;
  bool is_boehms_ = false;
  std::vector<Ended> ended_;
  size_t roots_after_ = 0;  // so many collections
};

}  // namespace heapbuddy::mlpd
