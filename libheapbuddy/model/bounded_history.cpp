#include "libheapbuddy/model/bounded_history.h"

#include <algorithm>
#include <cstddef>
#include <deque>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/format/census_spread.h"
#include "libheapbuddy/format/history_points.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxRecords = 65'536;
constexpr size_t kDensity = 4096;

template <class Record>
std::vector<HistoryPoint> points_of(const std::deque<Record>& records) {
  std::vector<HistoryPoint> points;
  points.reserve(records.size());
  for (const Record& record : records) points.push_back(HistoryPoint::of(record));
  return points;
}

template <class Record>
void keep_chosen(std::span<const HistoryPoint> points, std::deque<Record>& records) {
  const std::vector<bool> is_kept = choose_points(points, kDensity);
  std::deque<Record> kept;
  for (size_t index = 0; index < records.size(); ++index) {
    if (is_kept[index]) kept.push_back(std::move(records[index]));
  }
  records = std::move(kept);
}

}  // namespace

void bound_collections(Profile& profile) {
  std::deque<CollectionEntry>& collections = profile.collections;
  if (collections.size() < kMaxRecords) return;
  std::vector<HistoryPoint> points = points_of(collections);
  for (size_t index = 0; index < points.size(); ++index) {
    points[index].has_survivors = collections[index].has_survivors;
    if (is_forced_reason(collections[index].reason)) points[index].stop_ns = 0;
  }
  for (size_t index = 0; index < profile.dumps.size(); ++index) {
    if (index > 0 && index + kDensity < profile.dumps.size()) continue;
    const auto found = std::ranges::lower_bound(collections, profile.dumps[index].collection, {},
                                                &Collection::number);
    if (found != collections.end()) points[found - collections.begin()].is_needed = true;
  }
  keep_chosen(points, collections);
}

void bound_progress(Profile& profile) {
  if (profile.progress.size() < kMaxRecords) return;
  keep_chosen(points_of(profile.progress), profile.progress);
}

void bound_censuses(Profile& profile) {
  constexpr size_t kMaxCensuses = 256;
  constexpr size_t kMaxBytes = size_t{64} << 20;
  std::vector<CensusHead> heads;
  size_t bytes = 0;
  for (const PackedCensus& census : profile.censuses) {
    heads.push_back(census.head());
    bytes += census.body().size();
  }
  if (heads.size() < kMaxCensuses && bytes < kMaxBytes) return;
  const std::vector<bool> is_kept = choose_censuses(heads, heads.size() / 2);
  std::vector<PackedCensus> kept;
  for (size_t index = 0; index < heads.size(); ++index) {
    if (is_kept[index]) kept.push_back(profile.censuses[index]);
  }
  profile.censuses = std::move(kept);
}

void bound_resizes(Profile& profile) {
  if (profile.resizes.size() >= kMaxRecords) profile.resizes.pop_front();
}

}  // namespace heapbuddy
