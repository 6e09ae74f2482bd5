#include "libheapbuddy/analysis/leaks/live_history.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/analysis/run/differences.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxCheckpoints = 40;
constexpr size_t kLatestKept = 5;  // more than a shutdown makes

void compact(std::vector<LiveHistory::Difference>& differences) {
  std::sort(differences.begin(), differences.end(),
            [](const auto& one, const auto& other) { return one.context < other.context; });
  std::vector<LiveHistory::Difference> sums;
  for (const LiveHistory::Difference& difference : differences) {
    if (sums.empty() || sums.back().context != difference.context) {
      sums.push_back(difference);
    } else if ((sums.back().live += difference.live) == LiveHistory::Live{}) {
      sums.pop_back();
    }
  }
  sums.shrink_to_fit();
  differences = std::move(sums);
}

}  // namespace

LiveHistory::Live& LiveHistory::Live::operator+=(const Live& other) {
  objects += other.objects;
  bytes += other.bytes;
  age += other.age;
  weight += other.weight;
  return *this;
}

Counters LiveHistory::Live::at(uint64_t epoch) const {
  return {.live_objects = objects,
          .live_bytes = bytes,
          .live_age = age + objects * epoch,
          .live_weight = weight + bytes * epoch};
}

void LiveHistory::on_change(const Profile& profile, const ContextChange& change) {
  has_changed_.resize(profile.accountants.size());
  if (has_changed_[change.context]) return;
  has_changed_[change.context] = true;
  changed_.push_back(change.context);
}

void LiveHistory::on_collection(const Profile& profile, const Collection& collection) {
  if (!survivors_.empty()) keep_census(profile, collection.number);
  if (collection.kind != CollectionKind::kMajor || collection.deferred) return;
  const uint64_t allocated_bytes = collection.after.allocated_bytes;
  if (!checkpoints_.empty() && checkpoints_.back().allocated_bytes == allocated_bytes) return;

  std::vector<Difference> differences;
  latest_.resize(profile.accountants.size());
  for (const ContextId context : changed_) {
    has_changed_[context] = false;
    const Counters base = profile.accountants[context].at(0);
    const Live now = {base.live_objects, base.live_bytes, base.live_age, base.live_weight};
    const Live before = std::exchange(latest_[context], now);
    if (now == before) continue;
    differences.push_back({context,
                           {now.objects - before.objects, now.bytes - before.bytes,
                            now.age - before.age, now.weight - before.weight}});
  }
  changed_.clear();
  differences.shrink_to_fit();

  const uint64_t round = checkpoints_.empty() ? 0 : checkpoints_.back().round + 1;
  const size_t size = differences.size();
  checkpoints_.push_back({round, collection.number, collection.time_us, allocated_bytes,
                          std::move(differences), size});
  if (checkpoints_.size() > kMaxCheckpoints) drop_a_checkpoint();
}

void LiveHistory::drop_a_checkpoint() {
  const auto span = [&](size_t index) {
    return checkpoints_[index + 1].round - checkpoints_[index - 1].round;
  };
  size_t dropped = 1;
  for (size_t index = 2; index < checkpoints_.size() - kLatestKept; ++index) {
    if (span(index) < span(dropped)) dropped = index;
  }
  // The shorter list is appended to the longer, and compacted only now and then, which keeps the
  // cost linear.
  Checkpoint& from = checkpoints_[dropped];
  Checkpoint& into = checkpoints_[dropped + 1];
  if (from.differences.size() > into.differences.size()) {
    std::swap(from.differences, into.differences);
    std::swap(from.compact_size, into.compact_size);
  }
  into.differences.insert(into.differences.end(), from.differences.begin(), from.differences.end());
  if (into.differences.size() > into.compact_size * 3 / 2) {
    compact(into.differences);
    into.compact_size = into.differences.size();
  }
  checkpoints_.erase(checkpoints_.begin() + static_cast<ptrdiff_t>(dropped));
}

void LiveHistory::on_survivors(const Profile& /*profile*/, const Survivors& survivors) {
  survivors_.push_back(survivors);
}

// A Profile keeps the collections of these three: needed_survivor_tables().
void LiveHistory::keep_census(const Profile& profile, uint64_t gc) {
  const auto live_bytes = [&](const SurvivorTable& census) {
    return profile.find_collection(census.gc)->after.live_bytes;
  };
  if (previous_census_ &&
      (!largest_census_ || live_bytes(*previous_census_) >= live_bytes(*largest_census_))) {
    largest_census_ = std::move(previous_census_);
  }
  previous_census_ = std::exchange(last_census_, SurvivorTable{gc, std::exchange(survivors_, {})});
}

std::vector<const SurvivorTable*> LiveHistory::censuses() const {
  std::vector<const SurvivorTable*> kept;
  for (const auto* census : {&last_census_, &previous_census_, &largest_census_}) {
    if (*census) kept.push_back(&**census);
  }
  return kept;
}

}  // namespace heapbuddy
