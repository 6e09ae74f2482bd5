#include "libheapbuddy/analysis/run/peak.h"

#include <algorithm>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

void PeakBounds::add_collection(const Collection& collection, ByteTotals certain,
                                ByteTotals possible) {
  add_end(possible);
  previous_ = possible;
  if (collection.kind == CollectionKind::kMajor && has_kinds_) {
    // A concurrent collection may keep whatever was allocated while it marked.
    const uint64_t unproven =
        collection.concurrent ? excess(certain.allocated, allocated_before_marking(collection)) : 0;
    if (const uint64_t proven = excess(certain.live, unproven); proven > bounds_.at_least) {
      bounds_.at_least = proven;
      proving_collection_ = collection.number;
    }
    since_major_.clear();
  }
  since_major_.push_back({collection.after.allocated_bytes, certain.allocated});
}

// A sampled run's live bytes are estimates, and may rise by more than was allocated.
void PeakBounds::add_end(ByteTotals possible) {
  bounds_.at_most = std::max({bounds_.at_most, possible.live,
                              previous_.live + excess(possible.allocated, previous_.allocated)});
}

// What the set had allocated when marking began, as of the latest collection before that. Where the
// log does not say, marking began after the previous major.
uint64_t PeakBounds::allocated_before_marking(const Collection& collection) const {
  uint64_t bytes = since_major_.front().by_set;
  for (const Allocated& one : since_major_) {
    if (collection.allocated_before_marking.value_or(0) >= one.by_all) bytes = one.by_set;
  }
  return bytes;
}

Bounds peak_bounds_of(const Profile& profile) {
  const auto totals_of = [](const Usage& usage) {
    return ByteTotals{usage.allocated_bytes, usage.live_bytes};
  };
  PeakBounds peak(profile.format);
  for (const Collection& one : profile.collections) {
    peak.add_collection(one, totals_of(one.after), totals_of(one.after));
  }
  peak.add_end(totals_of(profile.usage));
  return peak.bounds();
}

}  // namespace heapbuddy
