#include "libheapbuddy/analysis/leaks/growth.h"

#include <algorithm>
#include <cmath>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Points = std::vector<GrowthPoint>;

constexpr uint64_t kMinGrowthBytes = 256;
constexpr double kWarmUpShare = 0.2;  // of the run
constexpr double kRecentShare = 0.25;
constexpr double kNearlyAll = 0.9;
// An array that doubles waits twice as long for each step, a Dictionary's slightly longer.
constexpr double kNextWaitFactor = 2.5;
constexpr double kLongestWaitShare = 0.55;
// A site with this few live objects is taken for a collection's storage, which is replaced whenever
// it is outgrown.
constexpr uint64_t kMaxBuffers = 4;

// A queue that is worked off at half the pace it fills has a age_ratio() of a half.
constexpr double kBacklogAgeRatio = 0.5;
constexpr size_t kDoublingRises = 4;
constexpr size_t kBacklogRises = 6;
constexpr size_t kTurnoverRises = 8;

double real(uint64_t count) { return static_cast<double>(count); }

// The last point within the first `share` of the run.
size_t point_at(const Points& points, double share) {
  const double span = real(points.back().round - points.front().round);
  size_t index = 0;
  while (real(points[index + 1].round - points.front().round) <= span * share) ++index;
  return index;
}

// A stale pointer on a stack can keep an outgrown array for one more collection.
void flatten_overshoots(Points& points) {
  for (size_t i = 1; i + 1 < points.size(); ++i) {
    if (points[i + 1].live_bytes > points[i - 1].live_bytes) {
      points[i].live_bytes = std::min(points[i].live_bytes, points[i + 1].live_bytes);
    }
  }
}

uint64_t largest_fall(const Points& points, size_t from) {
  uint64_t high = 0;
  uint64_t fall = 0;
  for (size_t i = from; i < points.size(); ++i) {
    high = std::max(high, points[i].live_bytes);
    fall = std::max(fall, high - points[i].live_bytes);
  }
  return fall;
}

// The live objects' age, divided by the age that they would have if no object behind a gain had
// died. A leak gives 1, and turnover less.
double age_ratio(const Points& points, uint64_t live_weight) {
  double expected = 0;
  uint64_t floor = points.back().live_bytes;
  for (size_t i = points.size(); i-- > 0;) {
    const uint64_t earlier = i == 0 ? 0 : std::min(floor, points[i - 1].live_bytes);
    expected += real(floor - earlier) * real(points.back().epoch - points[i].epoch + 1);
    floor = earlier;
  }
  return real(live_weight) / expected;
}

// The points that top the previous such point by more than the noise.
std::vector<size_t> rises_of(const Points& points, size_t warmed_up, uint64_t noise) {
  std::vector<size_t> rises;
  uint64_t level = points.front().live_bytes;
  for (size_t i = 1; i < points.size(); ++i) {
    if (excess(points[i].live_bytes, level) > noise) {
      rises.push_back(i);
      level = points[i].live_bytes;
    } else if (i <= warmed_up) {
      level = std::min(level, points[i].live_bytes);
    }
  }
  return rises;
}

// Whether every rise is by half or more, as when arrays are outgrown and replaced.
bool doubles(const Points& points, const std::vector<size_t>& rises) {
  return std::all_of(rises.begin(), rises.end(), [&](size_t rise) {
    return excess(points[rise].live_bytes, points[rise - 1].live_bytes) >=
           points[rise - 1].live_bytes / 2;
  });
}

}  // namespace

Growth judge_growth(Points points, uint64_t live_objects, uint64_t live_weight,
                    uint64_t sample_bytes) {
  if (points.size() < 3 || points.back().round <= points.front().round) return {};
  Growth growth;
  growth.is_buffer = live_objects <= kMaxBuffers;
  if (growth.is_buffer) flatten_overshoots(points);

  growth.warmed_up = point_at(points, kWarmUpShare);
  const uint64_t base = points[growth.warmed_up].live_bytes;
  const uint64_t last = points.back().live_bytes;
  uint64_t noise = largest_fall(points, growth.warmed_up);
  // Where samples die and are replaced, the estimate drifts by this much (two standard errors) with
  // no change in the truth, and more slowly than any one fall shows.
  if (noise > 0) {
    noise = std::max(noise, static_cast<uint64_t>(
                                std::min(0x1p62, 2 * std::sqrt(real(sample_bytes) * real(last)))));
  }
  growth.late_bytes = excess(last, base);
  if (growth.late_bytes < kMinGrowthBytes || growth.late_bytes / 2 <= noise) return {};

  const std::vector<size_t> rises = rises_of(points, growth.warmed_up, noise);
  size_t full = growth.warmed_up;
  while (real(excess(points[full].live_bytes, base)) < kNearlyAll * real(growth.late_bytes)) ++full;
  growth.full_round = points[full].round;

  // Where objects come and go, a few rises in a row can be chance, so it takes more.
  size_t min_rises = std::min<size_t>(3, points.size() - 1);
  if (const double ratio = age_ratio(points, live_weight); ratio < kNearlyAll) {
    if (growth.late_bytes < last / 3) return {};
    if (noise > 0 || !doubles(points, rises)) {
      min_rises = ratio >= kBacklogAgeRatio ? kBacklogRises : kTurnoverRises;
    } else if (!growth.is_buffer) {
      min_rises = kDoublingRises;
    }
  }
  if (rises.size() < min_rises || rises[rises.size() - 2] <= growth.warmed_up) return {};

  uint64_t longest_wait = 1;
  for (size_t i = 1; i < rises.size() && rises[i] <= full; ++i) {
    longest_wait = std::max(longest_wait, points[rises[i]].round - points[rises[i - 1]].round);
  }
  const double span = real(points.back().round - points.front().round);
  const double usual_wait = 1 + kNextWaitFactor * real(longest_wait - 1);
  const double max_wait = std::clamp(usual_wait, kWarmUpShare * span, kLongestWaitShare * span);
  if (real(points.back().round - growth.full_round) > max_wait) {
    growth.trend = SiteTrend::kLevelledOff;
  } else {
    const bool grew_lately = rises.back() > point_at(points, 1 - kRecentShare);
    growth.trend = grew_lately ? SiteTrend::kGrowing : SiteTrend::kBetweenSteps;
  }
  return growth;
}

}  // namespace heapbuddy
