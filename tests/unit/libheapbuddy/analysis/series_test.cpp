#include <gtest/gtest.h>

#include <algorithm>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/level_log.h"
#include "libheapbuddy/analysis/leaks/series/timeline.h"

namespace heapbuddy {
namespace {

TEST(LevelLog, ThinningKeepsLevelsExactAndTheMajorsSpread) {
  LevelLog log;
  for (uint64_t gc = 1; gc <= 5000; ++gc) {
    log.add(0, {1, 24});
    log.add(1, gc % 2 == 1 ? Amount{3, 300} : Amount{-uint64_t{3}, -uint64_t{300}});
    log.add_checkpoint(instant_of(gc * 1000, gc * 4096), gc, gc % 250 == 0);
  }
  const auto& checkpoints = log.checkpoints();
  EXPECT_LE(checkpoints.size(), 80);
  EXPECT_EQ(std::ranges::count(checkpoints, true, &LevelLog::Checkpoint::is_exact), 20);
  EXPECT_EQ(checkpoints.back().gc, 5000);
  const std::vector<std::vector<uint32_t>> sets = {{0}, {0, 1}};
  const auto levels = log.levels_of(sets);
  for (size_t index = 0; index < checkpoints.size(); ++index) {
    const uint64_t gc = checkpoints[index].gc;
    EXPECT_EQ(levels[0][index].bytes, 24 * gc);
    EXPECT_EQ(levels[1][index].objects, gc + 3 * (gc % 2));
    EXPECT_EQ(log.levels_at(index)[0].objects, gc);
  }
  EXPECT_EQ(log.peaks_until(checkpoints.size() - 1), (std::vector<uint64_t>{24 * 5000, 300}));
}

// It allocates 1,000 bytes in its first second, is silent for eight, and allocates as many again.
Profile run_with_a_silence() {
  Profile profile;
  for (const auto& [time_ms, bytes] :
       {std::pair(500, 500), {1000, 1000}, {9500, 1500}, {10'000, 2000}}) {
    Progress& progress = profile.progress.emplace_back();
    profile.time_us = progress.time_us = time_ms * uint64_t{1000};
    profile.usage.allocated_bytes = progress.usage.allocated_bytes = bytes;
  }
  return profile;
}

TEST(Timeline, WorkAfterASilenceBelongsToItsEnd) {
  const Timeline timeline(run_with_a_silence());
  EXPECT_EQ(timeline.at_time(5e6).work, 1000);
  EXPECT_EQ(timeline.at_work(1250).time_us, 9.25e6);

  AgeBands members{};
  members.front() = 7;
  members.back() = 3;
  const std::vector<Reading> births = timeline.births(members, timeline.end());
  EXPECT_EQ(amount_at(births, 5e6), 7);
  EXPECT_EQ(births.back().amount, 10);
}

TEST(Timeline, ASeriesStartsWhereItsWindowDoes) {
  Profile profile = run_with_a_silence();
  const std::vector<Reading> readings = {
      {{1e6, 1000}, 10}, {{2e6, 1000}, 99, true}, {{9e6, 1000}, 50}};
  EXPECT_EQ(Timeline(profile).series(readings).readings.front().amount, 0);
  profile.window = {"5s", 5'000'000, 1000};
  const Series series = Timeline(profile).series(readings);
  ASSERT_EQ(series.readings.size(), 2);
  EXPECT_EQ(series.readings.front().amount, 30);
}

}  // namespace
}  // namespace heapbuddy
