#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <numbers>

namespace heapbuddy {

// When a surviving object was born, measured in work: by the share of the run's bytes so far that
// had been allocated before it. The bands are in order of birth. The first seven eighths of the run
// have bands of 1/32. Those of the last eighth shrink geometrically, as it may take nearly all of
// the time after a heavy start.
constexpr size_t kAgeBands = 52;

// Where each band starts, from 0 to 1, and where the last one ends.
constexpr std::array<double, kAgeBands + 1> kAgeBandEdges = [] {
  constexpr size_t kEvenBands = 28;
  std::array<double, kAgeBands + 1> edges{};
  for (size_t band = 0; band <= kEvenBands; ++band) edges[band] = static_cast<double>(band) / 32;
  for (size_t band = kEvenBands + 1; band < kAgeBands; ++band) {
    edges[band] = 1 - (1 - edges[band - 1]) / std::numbers::sqrt2;
  }
  edges[kAgeBands] = 1;
  return edges;
}();

// `born_at` and `now` are the bytes that the run had allocated.
inline uint8_t age_band_of(uint64_t born_at, uint64_t now) {
  const double share =
      static_cast<double>(born_at) / static_cast<double>(std::max<uint64_t>(now, 1));
  const auto* const next = std::upper_bound(kAgeBandEdges.begin(), kAgeBandEdges.end() - 1, share);
  return static_cast<uint8_t>(next - kAgeBandEdges.begin() - 1);
}

}  // namespace heapbuddy
