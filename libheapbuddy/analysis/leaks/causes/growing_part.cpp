#include "libheapbuddy/analysis/leaks/causes/growing_part.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// Pages come and go for many reasons, so it takes this much in several rises, or that much in any.
constexpr uint64_t kMinSteadyBytes = 4 << 20;
constexpr uint64_t kMinStepBytes = 16 << 20;
constexpr double kMinRises = 2.4;
constexpr double kReadingsPerRise = 16;  // a few readings cannot show many rises
constexpr uint64_t kMinSpreadBytes = 1 << 20;
constexpr size_t kMaxReadings = 60;

// The highest so far, which a part that rises and falls reaches early.
std::vector<double> high_water_marks(size_t count,
                                     const std::function<uint64_t(size_t)>& bytes_at) {
  std::vector<double> marks;
  for (size_t index = 0; index < count; ++index) {
    marks.push_back(
        std::max(marks.empty() ? 0 : marks.back(), static_cast<double>(bytes_at(index))));
  }
  return marks;
}

// What it gained in the second half of the run, unless that is bounded.
uint64_t late_growth(const Run& run, std::span<const MemorySample> samples,
                     std::span<const double> levels) {
  std::vector<Reading> readings;
  const size_t stride = 1 + levels.size() / kMaxReadings;
  for (size_t index = (levels.size() - 1) % stride; index < levels.size(); index += stride) {
    readings.push_back({instant_of(samples[index].time_us, 0), levels[index]});
  }
  Series series = run.timeline.series(std::move(readings));
  // Pages are touched whether or not anything is allocated.
  for (Reading& reading : series.readings) reading.at.allocations = 0;
  const Growth growth = judge_growth(series);
  const Reading& last = series.readings.back();
  const uint64_t bytes = whole(
      last.amount - series.amount_at(std::midpoint(run.timeline.start().time_us, last.at.time_us)));
  const double min_rises =
      std::min(kMinRises, 1 + static_cast<double>(levels.size()) / kReadingsPerRise);
  const bool matters = bytes >= (growth.rises >= min_rises ? kMinSteadyBytes : kMinStepBytes);
  return growth.trend != Trend::kBounded && matters ? bytes : 0;
}

}  // namespace

std::optional<MemoryPart> find_growing_part(const Run& run) {
  const std::vector<MemorySample>& samples = run.profile.resources.samples;
  if (samples.empty()) return std::nullopt;
  std::vector<MemoryParts> moments = memory_over_time(run.profile);
  for (MemoryParts& moment : moments) {
    moment.parts.push_back({"unexplained memory", moment.unexplained_bytes});
  }
  std::optional<MemoryPart> largest;
  const auto consider = [&](const std::string& name, const std::vector<double>& levels) {
    const uint64_t bytes = late_growth(run, samples, levels);
    if (bytes > (largest ? largest->bytes : 0)) largest = MemoryPart{name, bytes};
  };
  for (const MemoryPart& part : moments.back().parts) {
    if (part.name == kLiveObjectsPart || part.name == kGarbagePart ||
        part.name == kManagedFreePart || part.name == kMallocFreePart ||
        part.name == kProfilerPart || part.name == kKeptForProfilerPart) {
      continue;
    }
    consider(part.name, high_water_marks(samples.size(), [&](size_t index) {
               return moments[index].bytes_of(part.name);
             }));
  }

  // Blocks that are freed become free space without adding to RSS.
  std::vector<double> arenas = high_water_marks(
      samples.size(), [&](size_t index) { return samples[index].parts.malloc_bytes; });
  const std::vector<double> blocks = high_water_marks(samples.size(), [&](size_t index) {
    return excess(samples[index].parts.malloc_bytes, moments[index].bytes_of(kMallocFreePart));
  });
  std::ranges::transform(arenas, blocks, arenas.begin(), std::minus());
  consider(kMallocFreePart, arenas);

  // The objects are judged by their holders. This is how much of them has become resident, as when
  // one large array is filled.
  std::vector<double> pages = high_water_marks(
      samples.size(), [&](size_t index) { return samples[index].parts.collector_bytes; });
  const std::vector<double> objects =
      high_water_marks(samples.size(), [&](size_t index) { return samples[index].managed_bytes; });
  double untouched = 0;
  for (size_t index = pages.size(); index-- > 0;) {
    untouched = std::max(untouched, objects[index] - pages[index]);
    pages[index] = objects.back() - untouched;
  }
  consider("the managed heap's pages", pages);
  return largest;
}

std::optional<MemoryPart> find_spread_growth(const Run& run,
                                             std::span<const IndexedCensus> censuses,
                                             std::span<const Cause> structures) {
  std::vector<Reading> readings;
  for (const IndexedCensus& census : censuses) {
    Reading rest = {census.instant(), static_cast<double>(census.head.reachable.bytes)};
    for (const Cause& cause : structures) {
      if (!cause.holders.empty() && rest.at.time_us <= cause.sizes.back().at.time_us) {
        rest.amount -= amount_at(cause.sizes, rest.at.time_us);
      }
    }
    rest.amount = std::max(0.0, rest.amount);
    readings.push_back(rest);
  }
  const Growth growth = judge_growth(run.timeline.series(std::move(readings)));
  if (growth.trend != Trend::kGrowing || growth.is_idle_since_stop ||
      growth.gain < kMinSpreadBytes) {
    return std::nullopt;
  }
  return MemoryPart{"many small structures", whole(growth.gain)};
}

}  // namespace heapbuddy
