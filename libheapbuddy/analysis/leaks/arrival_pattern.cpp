#include "libheapbuddy/analysis/leaks/arrival_pattern.h"

#include <algorithm>
#include <cmath>
#include <numeric>

namespace heapbuddy {
namespace {

using Kind = ArrivalPattern::Kind;

constexpr size_t kMinSpan = kCells / 5;
constexpr size_t kClusterCells = 6;
constexpr double kMaxClusterShare = 0.7;
// Arrivals may have paused for this long at the end, or for as long as they did before.
constexpr size_t kUsualPause = 6;
constexpr size_t kDoubtfulPause = 11;
constexpr size_t kMaxGapInSteadyFlow = 4;
// Slower than this, the rate does not halve within three tenths of the run.
constexpr double kMaxDecayPerCell = 2.3 / kCells;
// Setting a longer start aside leaves less to judge, so it takes this many times the members.
constexpr double kLateStartFactor = 4;

double sum(const Arrivals& arrivals, size_t first, size_t end) {
  return std::accumulate(arrivals.begin() + first, arrivals.begin() + end, 0.0);
}

// A cache over a finite set of keys fills ever more slowly. Two standard errors are allowed for.
bool slows_down(const Arrivals& arrivals, size_t first, size_t end) {
  const size_t third = (end - first) / 3;
  const double middle = sum(arrivals, end - 2 * third, end - third);
  const double last = sum(arrivals, end - third, end);
  const double expected = middle * std::exp(-kMaxDecayPerCell * static_cast<double>(third));
  return last + (middle < 30 ? 2 * std::sqrt(expected) : 0) < expected;
}

// The last stragglers of such a cache come with gaps, which must not pass for the pauses between
// bursts.
bool dies_away(const Arrivals& arrivals, size_t first, size_t end) {
  const size_t third = (end - first) / 3;
  const double early = sum(arrivals, first, first + third);
  const double last = sum(arrivals, end - third, end);
  return early >= 20 && last < 0.15 * early && last < sum(arrivals, end - 2 * third, end - third);
}

ArrivalPattern pattern_from(const Arrivals& arrivals, size_t from, size_t end, double min_count) {
  if (from >= end) return {};
  const double count = sum(arrivals, from, end);
  if (count < min_count) return {};
  const double min_active = std::max(0.2, count / static_cast<double>(8 * (end - from)));
  ArrivalPattern pattern{Kind::kClustered, end, end};
  size_t active = 0;
  size_t bursts = 0;
  size_t longest_gap = 0;
  double largest_cluster = 0;
  for (size_t cell = from; cell < end; ++cell) {
    largest_cluster =
        std::max(largest_cluster, sum(arrivals, cell, std::min(cell + kClusterCells, end)));
    if (arrivals[cell] < min_active) continue;
    if (active++ == 0) pattern.first = cell;
    if (active == 1 || cell > pattern.end) ++bursts;
    if (active > 1) longest_gap = std::max(longest_gap, cell - pattern.end);
    pattern.end = cell + 1;
  }
  if (pattern.end - pattern.first < kMinSpan || largest_cluster > kMaxClusterShare * count ||
      (bursts == 2 && active < 2 * kMinSpan)) {
    return pattern;
  }

  const size_t pause = end - pattern.end;
  const bool is_flow = longest_gap <= kMaxGapInSteadyFlow;
  if (dies_away(arrivals, pattern.first, pattern.end) ||
      (is_flow && slows_down(arrivals, pattern.first, pattern.end))) {
    pattern.kind = Kind::kStopped;
  } else if (pause <= std::max(kUsualPause, longest_gap + longest_gap / 4 + 1)) {
    pattern.kind = Kind::kSteady;
  } else {
    pattern.kind = pause <= kDoubtfulPause ? Kind::kLatelyStopped : Kind::kStopped;
  }
  return pattern;
}

}  // namespace

ArrivalPattern find_pattern(const Arrivals& arrivals, double min_count, size_t end) {
  ArrivalPattern best = pattern_from(arrivals, 0, end, min_count);
  for (const size_t from : {kCells / 10, kCells * 7 / 20, kCells * 11 / 20}) {
    if (best.kind == Kind::kSteady) break;
    const ArrivalPattern later = pattern_from(
        arrivals, from, end, from > kCells / 10 ? kLateStartFactor * min_count : min_count);
    // The thin tail of a decline has too few arrivals to show that it goes on declining.
    const size_t middle = (from + end) / 2;
    const bool is_tail = best.kind == Kind::kStopped && from < end &&
                         sum(arrivals, middle, end) < 0.6 * sum(arrivals, from, middle);
    if (later.kind > best.kind && !is_tail) best = later;
  }
  return best;
}

}  // namespace heapbuddy
