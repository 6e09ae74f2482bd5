#include "libheapbuddy/format/history_points.h"

#include <algorithm>
#include <bit>
#include <functional>
#include <numeric>
#include <optional>
#include <utility>

namespace heapbuddy {
namespace {

using Points = std::span<const HistoryPoint>;
using Rank = HistoryPoint::Rank;
using Measure = uint64_t HistoryPoint::*;

// How often the buckets near the end are halved.
constexpr int kFinerLevels = 8;
// `gcstats` and `check` list five.
constexpr size_t kMinLongest = 5;

// The logarithm of a width for at most `count` buckets. As widths are powers of two, a later
// choice has the same buckets or pairs of them.
int bucket_shift(Points points, Measure measure, size_t count) {
  return std::min(static_cast<int>(std::bit_width(points.back().*measure / count)), 63);
}

// Keeps the first point of the highest rank in each of the last `count` buckets.
void keep_by_bucket(Points points, Measure measure, int shift, uint64_t count,
                    std::vector<bool>& kept) {
  const auto bucket_of = [&](size_t index) { return points[index].*measure >> shift; };
  const uint64_t last = bucket_of(points.size() - 1);
  for (size_t end = points.size(); end > 0 && bucket_of(end - 1) + count > last;) {
    size_t best = end - 1;
    for (; end > 0 && bucket_of(end - 1) >= bucket_of(best); --end) {
      if (points[end - 1].rank >= points[best].rank) best = end - 1;
    }
    kept[best] = true;
  }
}

void keep_highest(Points points, size_t count, const auto& height, std::vector<bool>& kept) {
  std::vector<uint32_t> order(points.size());
  std::iota(order.begin(), order.end(), 0);
  const auto end = order.begin() + static_cast<ptrdiff_t>(std::min(count, order.size()));
  std::partial_sort(order.begin(), end, order.end(), [&](uint32_t one, uint32_t other) {
    return std::pair(height(points[one]), other) > std::pair(height(points[other]), one);
  });
  for (const uint32_t index : std::span(order.begin(), end)) {
    if (height(points[index]) != 0) kept[index] = true;
  }
}

// A major with no allocation since the one before tells nothing new, and does not count.
void keep_latest_majors(Points points, size_t count, std::vector<bool>& kept) {
  std::optional<size_t> later;
  for (size_t index = points.size(); index-- > 0 && count > 0;) {
    if (points[index].rank != Rank::kMajor) continue;
    if (!later) {
      kept[index] = true;
    } else if (points[index].allocated_bytes != points[*later].allocated_bytes) {
      kept[*later] = true;
      --count;
    }
    later = index;
  }
  if (later) kept[*later] = true;
}

}  // namespace

HistoryPoint HistoryPoint::of(const Collection& collection) {
  return {collection.time_us,
          collection.after.allocated_bytes,
          collection.after.live_bytes,
          collection.after.rss_bytes,
          collection.stop_ns(),
          collection.deferred                         ? Rank::kPartial
          : collection.kind == CollectionKind::kMajor ? Rank::kMajor
                                                      : Rank::kMinor};
}

HistoryPoint HistoryPoint::of(const Progress& progress) {
  return {progress.time_us, progress.usage.allocated_bytes, 0, progress.usage.rss_bytes};
}

std::vector<size_t> needed_survivor_tables(Points points) {
  std::vector<size_t> censuses;
  for (size_t index = points.size(); index-- > 0;) {
    if (!points[index].has_survivors) continue;
    if (censuses.size() < 3) {
      censuses.push_back(index);
    } else if (points[index].live_bytes > points[censuses.back()].live_bytes) {
      censuses.back() = index;
    }
  }
  return censuses;
}

std::vector<bool> choose_points(Points points, size_t density) {
  std::vector<bool> kept(points.size());
  if (points.empty()) return kept;
  for (size_t index = 0; index < points.size(); ++index) {
    kept[index] = index == 0 || points[index].is_needed || index + density / 2 >= points.size();
  }
  for (const Measure measure : {&HistoryPoint::time_us, &HistoryPoint::allocated_bytes}) {
    keep_by_bucket(points, measure, bucket_shift(points, measure, density), density, kept);
  }
  const int shift = bucket_shift(points, &HistoryPoint::time_us, density);
  for (int finer = shift - 1; finer >= std::max(shift - kFinerLevels, 0); --finer) {
    keep_by_bucket(points, &HistoryPoint::time_us, finer, std::max<size_t>(density / 8, 2), kept);
  }

  const auto live_after_major = [](const HistoryPoint& point) {
    return point.rank == Rank::kMajor ? point.live_bytes : 0;
  };
  keep_highest(points, 1, std::mem_fn(&HistoryPoint::live_bytes), kept);
  keep_highest(points, 1, live_after_major, kept);
  keep_highest(points, 1, std::mem_fn(&HistoryPoint::rss_bytes), kept);
  keep_highest(points, std::max(density / 8, kMinLongest), std::mem_fn(&HistoryPoint::stop_ns),
               kept);
  keep_latest_majors(points, std::clamp<size_t>(density / 8, 3, 16), kept);
  for (const size_t index : needed_survivor_tables(points)) kept[index] = true;
  return kept;
}

}  // namespace heapbuddy
