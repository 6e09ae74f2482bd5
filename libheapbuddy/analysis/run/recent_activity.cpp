#include "libheapbuddy/analysis/run/recent_activity.h"

#include <fmt/core.h>

#include <algorithm>

namespace heapbuddy {
namespace {

constexpr uint64_t kSlicesPerWindow = 10;

// The module writes counts by context within a second. Only a longer silence proves idleness.
constexpr uint64_t kLongestWriteDelayUs = 1'500'000;

}  // namespace

void SlidingSums::OpenAmounts::add(ContextId context, int64_t amount) {
  if (context >= places.size()) places.resize(context + 1);
  uint32_t& place = places[context];
  if (place >= entries.size() || entries[place].first != context) {
    place = entries.size();
    entries.emplace_back(context, 0);
  }
  entries[place].second += amount;
}

void SlidingSums::settle(Mark mark) {
  // A classic log's clock starts at its first record; what led up to that took an unknown time.
  const bool is_start = !latest_ || (slices_.empty() && mark.time_us == latest_->time_us);
  if (!is_start) {
    mark.time_us = std::max(mark.time_us, latest_->time_us);
    if (slices_.empty() ||
        latest_->time_us - slices_.back().start.time_us >= window_us_ / kSlicesPerWindow) {
      if (!slices_.empty()) slices_.back().amounts = std::exchange(latest_slice_.entries, {});
      slices_.push_back({*latest_, mark, {}});
    }
    slices_.back().end = mark;
    for (const auto& [context, amount] : pending_.entries) latest_slice_.add(context, amount);
    while (slices_.size() > 1 && mark.time_us - slices_.front().end.time_us >= window_us_) {
      slices_.pop_front();
    }
  }
  latest_ = mark;
  pending_.entries.clear();
}

std::vector<int64_t> SlidingSums::by_context(size_t context_count) const {
  std::vector<int64_t> sums(context_count);
  for (const Slice& slice : slices_) {
    for (const auto& [context, amount] : slice.amounts) sums[context] += amount;
  }
  for (const auto& [context, amount] : latest_slice_.entries) sums[context] += amount;
  return sums;
}

RecentActivity::RecentActivity(uint64_t window_us) : allocated_(window_us), growth_(window_us) {
  allocated_.settle({});
}

void RecentActivity::note_silence_until(uint64_t time_us) {
  if (time_us > kLongestWriteDelayUs && !allocated_.has_pending()) {
    allocated_.settle({time_us - kLongestWriteDelayUs});
  }
}

void RecentActivity::on_change(const Profile& /*profile*/, const ContextChange& change) {
  const Counters& difference = change.difference;
  allocated_.add(change.context, static_cast<int64_t>(difference.allocated_bytes));
  growth_.add(change.context, static_cast<int64_t>(difference.live_bytes));
}

void RecentActivity::on_collection(const Profile& profile, const Collection& collection) {
  if (collection.deferred) return;
  allocated_.settle({profile.time_us});
  growth_.settle({collection.time_us, collection.number});
}

void RecentActivity::on_progress(const Profile& profile, const Progress& /*progress*/) {
  // Changes carry no time of their own: that of the record after them is the closest.
  if (allocated_.has_pending()) allocated_.settle({profile.time_us});
}

}  // namespace heapbuddy
