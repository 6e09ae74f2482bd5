#include "libheapbuddy/analysis/run/pause_tally.h"

#include <algorithm>
#include <cstddef>

#include "libheapbuddy/format/collection_costs.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxExactPauses = size_t{1} << 20;

}  // namespace

void PauseTally::add(const CollectionEntry& collection) {
  ++count_;
  add_costs(total_, collection);
  if (is_forced_reason(collection.reason)) ++forced_count_;
  if (!is_own_pause(collection.reason)) return;
  ++own_count_;
  own_ns_ += collection.pause_ns;
  longest_ns_ = std::max(longest_ns_, collection.pause_ns);
  histogram_.add(collection.pause_ns);
  if (pauses_.size() < kMaxExactPauses) pauses_.push_back(collection.pause_ns);
}

void PauseTally::add(const OmittedCollections& omitted) {
  count_ += omitted.count;
  add_costs(total_, omitted.total);
  if (is_forced_reason(omitted.reason)) forced_count_ += omitted.count;
  if (!is_own_pause(omitted.reason)) return;
  own_count_ += omitted.count;
  own_ns_ += omitted.total.pause_ns;
  longest_ns_ = std::max(longest_ns_, omitted.longest_pause_ns);
  histogram_.add(omitted.pauses);
}

std::optional<uint64_t> PauseTally::percentile_ns(uint64_t percent) {
  if (own_count_ == 0) return std::nullopt;
  const uint64_t rank = (own_count_ * percent + 99) / 100;
  if (rank == own_count_) return longest_ns_;
  if (!is_exact()) return std::min(histogram_.pause_ns_at(rank), longest_ns_);
  const auto nth = pauses_.begin() + static_cast<ptrdiff_t>(rank - 1);
  std::ranges::nth_element(pauses_, nth);
  return *nth;
}

}  // namespace heapbuddy
