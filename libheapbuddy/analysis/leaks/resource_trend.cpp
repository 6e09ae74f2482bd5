#include "libheapbuddy/analysis/leaks/resource_trend.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>

#include "libheapbuddy/analysis/leaks/run_axis.h"

namespace heapbuddy {
namespace {

using Kind = ArrivalPattern::Kind;
using Trend = Finding::Trend;
using Levels = std::array<double, ResourceSeries::kSteps>;

constexpr size_t kSteps = ResourceSeries::kSteps;
constexpr double kMinCount = 12;
constexpr double kMinLargeCount = 5;
constexpr double kLargeBytes = 1 << 20;

double real(uint64_t count) { return static_cast<double>(count); }

// The lowest level from each step on: what was there, and never went again.
Levels floors_of(const ResourceSeries::Set& set, uint64_t Amount::*measure) {
  Levels floors{};
  double floor = HUGE_VAL;
  for (size_t step = kSteps; step-- > 0;) {
    floors[step] = floor = std::min(floor, real(set.live[step].*measure));
  }
  return floors;
}

// What the floor gained, with the first `steps` of the run stretched over all cells.
Arrivals arrivals_of(const Levels& floors, size_t steps, double per_sample) {
  Arrivals arrivals{};
  for (size_t step = 0; step < steps; ++step) {
    spread(arrivals, (floors[step] - (step == 0 ? 0 : floors[step - 1])) / per_sample,
           share_of(step, steps), share_of(step + 1, steps));
  }
  return arrivals;
}

size_t first_step_at(const Levels& floors, double level) {
  return std::ranges::lower_bound(floors, level) - floors.begin();
}

// The latest rise of something that is released in batches looks like growth too.
bool is_only_latest_batch(const ResourceSeries::Set& set, const Levels& floors, double gain) {
  double largest_fall = 0;
  for (size_t step = 0; step < kSteps; ++step) {
    largest_fall = std::max(largest_fall, real(set.live[step].objects) - floors[step]);
  }
  return gain < 3 * largest_fall && floors[kSteps * 6 / 10] - floors[kSteps / 10] < gain / 4;
}

// A block that realloc keeps enlarging.
bool is_growing_buffer(const Levels& bytes) {
  size_t rises = 0;
  for (size_t step = kSteps / 10; step < kSteps; ++step) {
    rises += bytes[step] > 1.02 * bytes[step - 1] ? 1 : 0;
  }
  const size_t last = first_step_at(bytes, 0.98 * bytes.back());
  const bool doubles = last > 0 && bytes[last] > 1.4 * bytes[last - 1];
  return bytes.back() >= kLargeBytes && rises >= 3 && last >= kSteps * (doubles ? 44 : 85) / 100 &&
         first_step_at(bytes, 0.6 * bytes.back()) >= kSteps * 3 / 10 &&
         last >= first_step_at(bytes, bytes.back() / 5) + kSteps / 5;
}

// Whether the program all but stopped working when the growth did. After a warm-up its other work
// goes on.
bool is_idle_after(const ResourceSeries& series, const ResourceSeries::Set& set, size_t stop) {
  const auto other_work = [&](size_t step) {
    return real(excess(series.work_bytes[step], set.acquired_bytes[step]));
  };
  const double since = other_work(kSteps - 1) - other_work(stop);
  const double own_since = real(set.acquired_bytes.back() - set.acquired_bytes[stop]);
  const bool has_lasted =
      real(series.end_us) * share_of(stop, kSteps) >= std::min(1e6, 0.2 * real(series.end_us));
  return has_lasted && own_since < 0.1 * real(set.acquired_bytes[stop]) + 1 &&
         (since < kLargeBytes / 2 ||
          since * real(stop) < 0.25 * other_work(stop) * real(kSteps - stop));
}

}  // namespace

ResourceTrend judge_resource(const ResourceSeries& series, size_t index, double per_sample,
                             bool has_ended_normally) {
  const ResourceSeries::Set& set = series.sets[index];
  const Levels counts = floors_of(set, &Amount::objects);
  const Levels bytes = floors_of(set, &Amount::bytes);
  const auto result = [&](Trend trend, size_t first, size_t end) {
    // A start that is no denser than the rest is part of the growth.
    const Levels& sizes = bytes.back() > 0 ? bytes : counts;
    const bool has_load = first > 0 && sizes[first - 1] * real(end - first) >
                                           2 * real(first) * (sizes.back() - sizes[first - 1]);
    ResourceTrend found = {
        {trend},
        {static_cast<uint64_t>(counts.back() - (has_load ? counts[first - 1] : 0)),
         static_cast<uint64_t>(bytes.back() - (has_load ? bytes[first - 1] : 0))}};
    found.finding.start_time_us = real(series.end_us) * share_of(first, kSteps);
    found.finding.stop_time_us = real(series.end_us) * share_of(end, kSteps);
    found.finding.oldest_age_us = real(series.end_us) - found.finding.start_time_us;
    double waited = 0;
    for (size_t step = first; step < kSteps; ++step) {
      waited += counts[step] - (has_load ? counts[first - 1] : 0);
    }
    found.finding.average_age_us = found.growth.objects == 0 ? 0
                                                             : waited / real(found.growth.objects) *
                                                                   real(series.end_us) / kSteps;
    return found;
  };
  const double min_count = bytes.back() >= counts.back() * kLargeBytes ? kMinLargeCount : kMinCount;
  const ArrivalPattern pattern = find_pattern(arrivals_of(counts, kSteps, per_sample), min_count);
  const size_t first = pattern.first * ResourceSeries::kStepsPerCell;
  const size_t end = pattern.end * ResourceSeries::kStepsPerCell;
  // Many small blocks that keep coming must not make a leak of a few large ones that have stopped.
  const auto has_steady_bytes = [&](size_t steps) {
    return bytes.back() == 0 ||
           find_pattern(arrivals_of(bytes, steps, bytes.back() / counts.back()), 1).kind ==
               Kind::kSteady;
  };
  if (pattern.kind == Kind::kSteady && has_steady_bytes(kSteps)) {
    return result(is_only_latest_batch(set, counts, counts.back() - counts[first])
                      ? Trend::kTurnover
                      : Trend::kGrowing,
                  first, end);
  }
  if (counts.back() < kMinCount && is_growing_buffer(bytes)) {
    return result(Trend::kGrowing, 0, kSteps);
  }

  const size_t stop = std::min(first_step_at(counts, 0.99 * counts.back()), kSteps - 1);
  if (stop > 0 &&
      find_pattern(arrivals_of(counts, stop + 1, per_sample), min_count).kind == Kind::kSteady &&
      has_steady_bytes(stop + 1) && is_idle_after(series, set, stop) && stop < kSteps * 9 / 10) {
    ResourceTrend found = result(Trend::kGrowing, 0, stop + 1);
    found.finding.is_idle_since_stop = true;
    return found;
  }
  // Growth that began too late to show a pattern must be far above anything before it, and still
  // going on.
  const size_t late = kSteps * 4 / 5;
  const uint64_t earlier_peak =
      std::ranges::max(std::span(set.live).first(late), {}, &Amount::bytes).bytes;
  if (bytes.back() >= 8 * kLargeBytes && bytes.back() >= 3 * real(earlier_peak) &&
      stop + 2 >= kSteps && counts.back() >= min_count) {
    ResourceTrend found =
        result(has_ended_normally ? Trend::kUnclear : Trend::kGrowing,
               std::min(first_step_at(bytes, bytes[late] + 1), kSteps - 1), kSteps);
    found.finding.sign = Finding::Sign::kSurge;
    return found;
  }
  return result(pattern.kind == Kind::kLatelyStopped ? Trend::kUnclear : Trend::kStopped, 0,
                stop + 1);
}

}  // namespace heapbuddy
