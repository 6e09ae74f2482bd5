#include <gtest/gtest.h>

#include <random>
#include <utility>
#include <vector>

#include "profiler/accounting/birth_clock.h"
#include "profiler/control/auto_collect.h"

namespace heapbuddy {
namespace {

TEST(BirthClock, PlacesEachBirthWithinAHundredthOfTheRun) {
  for (const uint32_t epochs : {3, 5000}) {
    std::mt19937 random(epochs);
    BirthClock clock;
    std::vector<std::pair<TrackedObject, uint64_t>> births;
    uint64_t allocated = 0;
    for (uint32_t epoch = 0; epoch < epochs; ++epoch) {
      for (int count = 0; count < 50; ++count) {
        const uint64_t bytes = 16 + random() % 100'000;
        TrackedObject object{};
        object.birth_epoch = epoch;
        object.birth_step = clock.stamp(bytes);
        births.emplace_back(object, std::exchange(allocated, allocated + bytes));
      }
      clock.start_epoch(allocated);
    }
    for (const auto& [object, born_at] : births) {
      ASSERT_NEAR(clock.allocated_bytes_at(object), born_at, allocated / 100.0);
    }
  }
}

TEST(AutoCollect, MakesFewMajorsAndNoLongOnes) {
  constexpr uint64_t kWeekUs = 7ULL * 24 * 3600 * 1'000'000;
  const auto majors_in_a_week = [](uint64_t bytes_per_us, uint64_t objects) {
    int majors = 0;
    RunPoint last;
    for (uint64_t time_us = 0; time_us < kWeekUs; time_us += 100'000 + time_us / 1000) {
      const RunPoint now = {time_us, 1000 + time_us * bytes_per_us};
      if (!is_major_due(now, last, objects)) continue;
      last = now;
      ++majors;
    }
    return majors;
  };
  EXPECT_NEAR(majors_in_a_week(10, 10'000), 47, 3);
  EXPECT_EQ(majors_in_a_week(0, 10'000), 1);
  EXPECT_EQ(majors_in_a_week(10, 2'000'000), 0);
}

}  // namespace
}  // namespace heapbuddy
