#include "libheapbuddy/analysis/leaks/series/level_log.h"

#include <algorithm>
#include <cmath>
#include <utility>

namespace heapbuddy {
namespace {

constexpr size_t kMaxCheckpoints = 80;
constexpr size_t kLatestKept = 6;  // more than a shutdown makes
// The checkpoints of the run's start may lie this many times as far apart as those of its end.
constexpr double kSpacingRatio = 8;
constexpr double kExactWorth = 4;

}  // namespace

void LevelLog::add(uint32_t id, Amount difference) {
  if (id >= pending_.size()) {
    pending_.resize(id + 1);
    is_pending_.resize(id + 1);
  }
  pending_[id] += difference;
  if (!is_pending_[id]) pending_ids_.push_back(id);
  is_pending_[id] = true;
}

void LevelLog::add_checkpoint(const Instant& at, uint64_t gc, bool is_exact) {
  Changes& changes = changes_.emplace_back();
  for (const uint32_t id : pending_ids_) {
    is_pending_[id] = false;
    if (pending_[id] != Amount()) changes.list.push_back({id, std::exchange(pending_[id], {})});
  }
  pending_ids_.clear();
  changes.compact_size = changes.list.size();
  const Instant before = checkpoints_.empty() ? Instant() : checkpoints_.back().at;
  checkpoints_.push_back(
      {{std::max(at.time_us, before.time_us), std::max(at.work, before.work), at.allocations},
       gc,
       is_exact,
       pending_.size()});
  if (checkpoints_.size() > kMaxCheckpoints) drop_a_checkpoint();
}

void LevelLog::drop_a_checkpoint() {
  const Instant& end = checkpoints_.back().at;
  const auto position = [&](size_t index) {
    const Instant& at = checkpoints_[index].at;
    return (at.time_us / (end.time_us + 1) + at.work / (end.work + 1)) / 2;
  };
  // A checkpoint is worth the gap that it would leave among its like.
  std::vector<double> worths(checkpoints_.size(), HUGE_VAL);
  size_t previous_exact = 0;
  for (size_t index = 1; index < checkpoints_.size() - kLatestKept; ++index) {
    double gap = position(index + 1) - position(index - 1);
    if (checkpoints_[index].is_exact) {
      size_t next = index + 1;
      while (next < checkpoints_.size() && !checkpoints_[next].is_exact) ++next;
      if (next == checkpoints_.size()) continue;
      gap = kExactWorth * (position(next) - position(std::exchange(previous_exact, index)));
    }
    worths[index] = gap / std::lerp(kSpacingRatio, 1, position(index));
  }
  const auto dropped = std::ranges::min_element(worths) - worths.begin();

  // The shorter list is appended to the longer, and compacted only now and then, which keeps the
  // cost linear.
  Changes& from = changes_[dropped];
  Changes& into = changes_[dropped + 1];
  if (from.list.size() > into.list.size()) std::swap(from, into);
  into.list.insert(into.list.end(), from.list.begin(), from.list.end());
  if (into.list.size() > into.compact_size * 3 / 2) compact(into);
  changes_.erase(changes_.begin() + dropped);
  checkpoints_.erase(checkpoints_.begin() + dropped);
}

void LevelLog::compact(Changes& changes) {
  std::ranges::sort(changes.list, {}, &Change::id);
  std::vector<Change> sums;
  for (const Change& change : changes.list) {
    if (sums.empty() || sums.back().id != change.id) {
      sums.push_back(change);
    } else if ((sums.back().difference += change.difference) == Amount()) {
      sums.pop_back();
    }
  }
  sums.shrink_to_fit();
  changes.compact_size = sums.size();
  changes.list = std::move(sums);
}

std::vector<std::vector<Amount>> LevelLog::levels_of(
    std::span<const std::vector<uint32_t>> sets) const {
  std::vector<std::vector<uint32_t>> sets_of(pending_.size());
  for (uint32_t set = 0; set < sets.size(); ++set) {
    for (const uint32_t id : sets[set]) {
      if (id < sets_of.size()) sets_of[id].push_back(set);
    }
  }
  std::vector<Amount> now(sets.size());
  std::vector<std::vector<Amount>> levels(sets.size());
  for (const Changes& changes : changes_) {
    for (const auto& [id, difference] : changes.list) {
      for (const uint32_t set : sets_of[id]) now[set] += difference;
    }
    for (size_t set = 0; set < sets.size(); ++set) levels[set].push_back(now[set]);
  }
  return levels;
}

std::vector<Amount> LevelLog::levels_at(size_t checkpoint) const {
  std::vector<Amount> levels(pending_.size());
  for (const Changes& changes : std::span(changes_).first(checkpoint + 1)) {
    for (const auto& [id, difference] : changes.list) levels[id] += difference;
  }
  return levels;
}

std::vector<uint64_t> LevelLog::peaks_until(size_t checkpoint) const {
  std::vector<uint64_t> levels(pending_.size());
  std::vector<uint64_t> peaks(pending_.size());
  for (const Changes& changes : std::span(changes_).first(checkpoint + 1)) {
    for (const auto& [id, difference] : changes.list) levels[id] += difference.bytes;
    for (const Change& change : changes.list) {
      peaks[change.id] = std::max(peaks[change.id], levels[change.id]);
    }
  }
  return peaks;
}

}  // namespace heapbuddy
