#include "libheapbuddy/format/census_spread.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

std::vector<bool> choose_censuses(std::span<const CensusHead> censuses, size_t count) {
  const size_t size = censuses.size();
  std::vector<bool> is_kept(size, count >= size);
  if (count >= size || count == 0) return is_kept;

  // On this scale, equal distances are a fifth as long at the end of the run as at its start.
  const auto place_of = [](uint64_t value, uint64_t last) {
    return -std::sqrt(1.0 / 24 + share_of(excess(last, value), std::max<uint64_t>(last, 1)));
  };
  std::vector<double> places;
  for (const CensusHead& one : censuses) {
    places.push_back(place_of(one.time_us, censuses.back().time_us) +
                     place_of(one.allocated_bytes, censuses.back().allocated_bytes));
  }
  const auto bytes_of = [](const CensusHead& one) { return one.reachable.bytes; };
  const auto largest =
      static_cast<size_t>(std::ranges::max_element(censuses, {}, bytes_of) - censuses.begin());
  std::set<size_t> kept;
  for (const size_t needed : {size - 1, size_t{0}, largest}) {
    if (kept.size() < count) kept.insert(needed);
  }
  // A test runner unloads its tests just before it exits, and that census has what they left.
  if (size > 1 && censuses[size - 2].trigger == CensusTrigger::kUnload && kept.size() < count) {
    kept.insert(size - 2);
  }
  // Each of the others is the one that lies farthest from those before it.
  while (kept.size() < count) {
    std::pair<double, size_t> farthest{-1, 0};
    for (auto left = kept.begin(), right = std::next(left); right != kept.end(); left = right++) {
      for (size_t index = *left + 1; index < *right; ++index) {
        const double distance = std::min(std::abs(places[index] - places[*left]),
                                         std::abs(places[*right] - places[index]));
        farthest = std::max(farthest, {distance, index});
      }
    }
    kept.insert(farthest.second);
  }
  for (const size_t index : kept) is_kept[index] = true;
  return is_kept;
}

}  // namespace heapbuddy
