#pragma once

#include <deque>
#include <optional>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// What a log proves about a figure that it cannot give exactly.
struct Bounds {
  uint64_t at_least = 0;
  uint64_t at_most = 0;
};

// Of a set of objects, at one moment.
struct ByteTotals {
  uint64_t allocated = 0;
  uint64_t live = 0;
};

// Bounds the most bytes that were reachable at once. Only a major collection proves that an object
// is reachable, and between two collections all that was allocated may have been.
class PeakBounds {
 public:
  explicit PeakBounds(const Profile& profile) : profile_(profile) {}

  // Collections may be left out. `certain` is of the objects that belong to the set, and `possible`
  // also of those that may.
  void add_collection(const Collection& collection, ByteTotals certain, ByteTotals possible);
  void add_end(ByteTotals possible, uint64_t ceiling = UINT64_MAX);

  const Bounds& bounds() const { return bounds_; }
  std::optional<uint64_t> proving_collection() const { return proving_collection_; }

 private:
  struct Allocated {
    uint64_t by_all = 0;
    uint64_t by_set = 0;
  };

  uint64_t allocated_before_marking(const Collection& collection) const;
  uint64_t ceiling_before(const Collection& collection) const;

  const Profile& profile_;
  uint64_t next_number_ = 0;
  Bounds bounds_;
  std::optional<uint64_t> proving_collection_;
  ByteTotals previous_;
  std::deque<Allocated> since_major_{1};  // at that major, and at the latest collections after it
};

// The bounds for all of a run's objects.
Bounds peak_bounds_of(const Profile& profile);

}  // namespace heapbuddy
