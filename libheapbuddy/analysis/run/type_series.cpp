#include "libheapbuddy/analysis/run/type_series.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

// The rows that differ from one point's type table to the next.
std::vector<std::vector<TypeTableRow>> read_differences(const Profile& profile,
                                                        const std::vector<GraphPoint>& points,
                                                        const ProgressCallback& report_progress) {
  std::vector<std::vector<TypeTableRow>> differences(points.size());
  std::vector<uint64_t> latest(profile.symbols.type_count());
  std::vector<uint64_t> collections;
  for (const GraphPoint& point : points) {
    if (point.latest_gc) collections.push_back(*point.latest_gc);
  }
  const size_t before_first_collection = points.size() - collections.size();
  const auto compare = [&](size_t index, const Profile& then) {
    for (const TypeTableRow& row : then.type_table) {
      if (std::exchange(latest[row.type], row.live_bytes) == row.live_bytes) continue;
      differences[before_first_collection + index].push_back(row);
    }
  };
  replay(profile, collections, compare, report_progress);
  return differences;
}

}  // namespace

TypeSeries read_type_series(const Profile& profile, const std::vector<GraphPoint>& points,
                            size_t max_types, const std::string& match,
                            const ProgressCallback& report_progress) {
  const auto differences = read_differences(profile, points, report_progress);
  std::vector<uint64_t> highest(profile.symbols.type_count());
  for (const auto& rows : differences) {
    for (const TypeTableRow& row : rows) {
      highest[row.type] = std::max(highest[row.type], row.live_bytes);
    }
  }
  const TextSearch search(match);
  std::vector<TypeId> types;
  for (TypeId type = 0; type < highest.size(); ++type) {
    if (highest[type] > 0 && search.is_in(profile.symbols.type_name(type))) types.push_back(type);
  }
  std::stable_sort(types.begin(), types.end(),
                   [&](TypeId one, TypeId other) { return highest[one] > highest[other]; });

  TypeSeries series;
  for (size_t rank = 0; rank < std::min(max_types, types.size()); ++rank) {
    series.lines.push_back({types[rank], {}});
  }
  std::vector<uint64_t> live(highest.size());
  for (const auto& rows : differences) {
    for (const TypeTableRow& row : rows) live[row.type] = row.live_bytes;
    for (TypeSeries::Line& line : series.lines) line.live_bytes.push_back(live[line.type]);
    uint64_t& other = series.other_bytes.emplace_back();
    for (size_t rank = series.lines.size(); rank < types.size(); ++rank) other += live[types[rank]];
  }
  return series;
}

}  // namespace heapbuddy
