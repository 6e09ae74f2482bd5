#include "libheapbuddy/analysis/run/peak.h"

#include <algorithm>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/cursors.h"

namespace heapbuddy {
namespace {

// Without an earlier one, the lower bound is only less tight.
constexpr size_t kMaxSinceMajor = 65'536;

}  // namespace

void PeakBounds::add_collection(const Collection& collection, ByteTotals certain,
                                ByteTotals possible) {
  add_end(possible, ceiling_before(collection));
  next_number_ = collection.number + 1;
  previous_ = possible;
  if (collection.kind == CollectionKind::kMajor && profile_.format.has_kinds &&
      profile_.has_deaths_at(collection)) {
    // A concurrent collection may keep whatever was allocated while it marked.
    const uint64_t unproven =
        collection.concurrent ? excess(certain.allocated, allocated_before_marking(collection)) : 0;
    if (const uint64_t proven = excess(certain.live, unproven); proven > bounds_.at_least) {
      bounds_.at_least = proven;
      proving_collection_ = collection.number;
    }
    since_major_.clear();
  }
  if (since_major_.size() == kMaxSinceMajor) since_major_.erase(since_major_.begin() + 1);
  since_major_.push_back({collection.after.allocated_bytes, certain.allocated});
}

// A sampled run's live bytes are estimates, and may rise by more than was allocated.
void PeakBounds::add_end(ByteTotals possible, uint64_t ceiling) {
  bounds_.at_most = std::max(
      {bounds_.at_most, possible.live,
       std::min(ceiling, previous_.live + excess(possible.allocated, previous_.allocated))});
}

// Where a thinned log omits collections, it says how much the whole heap held at most.
uint64_t PeakBounds::ceiling_before(const Collection& collection) const {
  const auto& omitted = profile_.omitted;
  if (collection.number == next_number_ || profile_.heap != Heap::kManaged) return UINT64_MAX;
  const auto next =
      std::ranges::upper_bound(omitted, collection.number, {}, &OmittedEntry::first_number);
  return next != omitted.begin() && (next - 1)->first_number == next_number_
             ? (next - 1)->max_live_bytes
             : UINT64_MAX;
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
  PeakBounds peak(profile);
  for (CollectionCursor cursor(profile); const Collection* const one = cursor.next();) {
    peak.add_collection(*one, totals_of(one->after), totals_of(one->after));
  }
  peak.add_end(totals_of(profile.usage));
  return peak.bounds();
}

}  // namespace heapbuddy
