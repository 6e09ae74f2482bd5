#include "libheapbuddy/analysis/leaks/growth_signs.h"

#include <gtest/gtest.h>

#include <vector>

namespace heapbuddy {
namespace {

constexpr uint64_t kSize = 1000;

// A run of evenly spaced majors that found these numbers of live objects, of `allocated` in all.
Finding judge(const Candidate& candidate, const std::vector<Amount>& live, Amount allocated,
              uint64_t sample_bytes = 0) {
  ContextSeries series;
  series.readings.emplace_back();
  std::vector<Level> levels(1);
  for (size_t major = 1; major <= live.size(); ++major) {
    series.readings.push_back({Reading::Kind::kMajor, major, major * 1'000'000, major << 24});
    levels.push_back(
        {{allocated.objects * major / live.size(), allocated.bytes * major / live.size()},
         live[major - 1]});
  }
  series.chosen = live.size();
  const RunAxis axis(series, RunAxis::Unit::kTime);
  return GrowthSigns(candidate, series, axis, levels, levels, sample_bytes).judge();
}

Finding::Trend trend_of_short_lived(size_t majors) {
  std::vector<Amount> live;
  for (uint64_t major = 1; major <= majors; ++major) {
    live.push_back({100 * major, 100 * major * kSize});
  }
  Candidate candidate;
  candidate.members.bands.back() = candidate.contents.bands.back() = live.back();
  return judge(candidate, live, {1'000'000, 1'000'000 * kSize}).trend;
}

TEST(GrowthSigns, AFewRisingLevelsOfShortLivedMembersMayBeChance) {
  EXPECT_EQ(trend_of_short_lived(6), Finding::Trend::kUnclear);
  EXPECT_EQ(trend_of_short_lived(20), Finding::Trend::kGrowing);
}

TEST(GrowthSigns, AFewSmallSamplesDoNotOutweighManyLargeOnes) {
  constexpr uint64_t kSampleBytes = 8000;
  constexpr Amount kSmall = {3 * kSampleBytes / 8, 3 * kSampleBytes};
  Candidate candidate;
  for (size_t band = 0; band < kAgeBands; ++band) {
    const auto objects =
        static_cast<uint64_t>(2000 * (kAgeBandEdges[band + 1] - kAgeBandEdges[band]));
    candidate.members.bands[band] = {objects, objects * kSize};
  }
  candidate.members.bands.back() += kSmall;
  candidate.contents = candidate.members;
  const Amount all = candidate.members.sum();
  const std::vector<Amount> live = {
      {500, 500 * kSize}, {1000, 1000 * kSize}, {1500, 1500 * kSize}, all};
  const Finding finding = judge(candidate, live, all, kSampleBytes);
  EXPECT_EQ(finding.trend, Finding::Trend::kGrowing);
  EXPECT_EQ(finding.first_band, 0U);
  EXPECT_EQ(finding.end_band, kAgeBands);
}

}  // namespace
}  // namespace heapbuddy
