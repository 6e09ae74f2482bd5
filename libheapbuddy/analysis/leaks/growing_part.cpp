#include "libheapbuddy/analysis/leaks/growing_part.h"

#include <algorithm>
#include <array>
#include <functional>
#include <string>
#include <vector>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinSteadyBytes = 4 << 20;
constexpr uint64_t kMinStepBytes = 16 << 20;
constexpr const char* kUnexplainedPart = "unexplained memory";

// The most that something had reached by a time, or what it was then.
using Level = std::function<uint64_t(uint64_t time_us)>;

// Whether it rose in each third of the run's last half, quarter or eighth. One late load does not.
bool keeps_rising(const Level& level, uint64_t end_us) {
  return std::ranges::any_of(std::array{2, 4, 8}, [&](int fraction) {
    const uint64_t third_us = end_us / fraction / 3;
    const auto before = [&](int thirds) { return level(end_us - thirds * third_us); };
    const uint64_t rise = excess(before(0), before(3));
    return rise >= kMinSteadyBytes && std::ranges::all_of(std::array{0, 1, 2}, [&](int thirds) {
             return excess(before(thirds), before(thirds + 1)) >= rise / 10;
           });
  });
}

// The highest reading up to a time, which a part that rises and falls reaches early.
template <class Moment, class Reading>
Level high_water_mark(const std::vector<Moment>& moments, Reading reading) {
  std::vector<uint64_t> marks;
  for (const Moment& moment : moments) {
    marks.push_back(std::max<uint64_t>(marks.empty() ? 0 : marks.back(), reading(moment)));
  }
  return [&moments, marks](uint64_t time_us) {
    const auto next = std::ranges::upper_bound(moments, time_us, {}, &Moment::time_us);
    return marks[excess(next - moments.begin(), 1)];
  };
}

// The objects' own growth is judged by their sites. This is what the managed heap's pages gained
// beyond that, as when one large array is filled.
Level managed_pages_level(const std::vector<MemorySample>& samples) {
  const Level resident = high_water_mark(
      samples, [](const MemorySample& sample) { return sample.parts.collector_bytes; });
  const Level objects =
      high_water_mark(samples, [](const MemorySample& sample) { return sample.managed_bytes; });
  return
      [=](uint64_t time_us) { return resident(time_us) + objects(UINT64_MAX) - objects(time_us); };
}

bool is_one_of(const std::string& name, std::initializer_list<const char*> names) {
  return std::ranges::count(names, name) != 0;
}

}  // namespace

std::optional<MemoryPart> find_growing_part(const Profile& profile) {
  if (profile.resources.samples.empty()) return std::nullopt;
  std::vector<MemoryParts> moments = memory_over_time(profile);
  for (MemoryParts& moment : moments) {
    moment.parts.push_back({kUnexplainedPart, moment.unexplained_bytes});
  }
  const uint64_t end_us = profile.resources.exit_us.value_or(profile.time_us);
  const auto next = std::ranges::upper_bound(moments, end_us / 2, {}, &MemoryParts::time_us);
  const MemoryParts& halfway = next == moments.begin() ? *next : *(next - 1);

  std::optional<MemoryPart> largest;
  const auto consider = [&](const std::string& name, uint64_t growth) {
    if (growth > (largest ? largest->bytes : 0)) largest = MemoryPart{name, growth};
  };
  const auto consider_if_rising = [&](const std::string& name, const Level& level) {
    if (keeps_rising(level, end_us)) consider(name, excess(level(end_us), level(end_us / 2)));
  };
  consider_if_rising("the managed heap's pages", managed_pages_level(profile.resources.samples));
  for (const MemoryPart& part : moments.back().parts) {
    const std::string& name = part.name;
    if (is_one_of(name, {kLiveObjectsPart, kGarbagePart, kManagedFreePart, kProfilerPart,
                         kKeptForProfilerPart})) {
      continue;
    }
    consider_if_rising(name, high_water_mark(moments, [&](const MemoryParts& moment) {
                         return moment.bytes_of(name);
                       }));
    // These parts have no sites that could tell a late load from a leak.
    const uint64_t growth = excess(part.bytes, halfway.bytes_of(name));
    if (is_one_of(name, {kUnexplainedPart, kFilesPart, kStacksPart, kRuntimePart}) &&
        growth >= kMinStepBytes && growth * 4 >= part.bytes) {
      consider(name, growth);
    }
  }
  return largest;
}

}  // namespace heapbuddy
