// When censuses are taken and kept, and how much memory there is for them.

#include <gtest/gtest.h>

#include <algorithm>
#include <filesystem>
#include <functional>
#include <vector>

#include "libheapbuddy/format/census_spread.h"
#include "profiler/trace/census_schedule.h"
#include "profiler/trace/memory_headroom.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kSecond = 1'000'000;
constexpr uint64_t kDay = 86'400 * kSecond;
constexpr uint64_t kMegabyte = 1 << 20;

// The times of the censuses of a busy program in which each wish is granted at once.
std::vector<uint64_t> census_times(uint64_t length_us, CensusSchedule::Cost cost,
                                   const std::function<uint64_t(uint64_t)>& live_bytes_at,
                                   CensusSchedule schedule = {}) {
  std::vector<uint64_t> times;
  for (uint64_t now = 0; now < length_us; now += std::max(schedule.period_us(), now / 5000)) {
    const CensusSchedule::Reading reading{now, now, now, live_bytes_at(now), 0};
    if (const std::optional<CensusTrigger> trigger = schedule.update(reading).trigger) {
      times.push_back(now);
      now += cost.is_off_pause ? cost.duration_us : 0;
      schedule.note(*trigger, {now, now, now, reading.live_bytes, 0}, cost);
    }
  }
  return times;
}

TEST(CensusSchedule, SpreadsAMonthOverFewCensusesAndCatchesALateRise) {
  constexpr uint64_t kStart = 29 * kDay;
  const std::vector<uint64_t> times =
      census_times(kStart + kDay / 24, {5000, 200'000, 60'000}, [](uint64_t now) {
        return 500 * kMegabyte + (now > kStart ? (now - kStart) / kSecond * 100'000 : 0);
      });
  EXPECT_LT(times.size(), 300U);
  for (size_t index = 1; index < times.size(); ++index) {
    EXPECT_LT(times[index] - times[index - 1], kDay / 5);
  }
  EXPECT_GE(std::ranges::count_if(times, [](uint64_t time) { return time > kStart; }), 5);
}

TEST(CensusSchedule, CostsAProgramThatKeepsGrowingUnderTwoPercent) {
  constexpr uint64_t kLostUs = 60'000;
  const std::vector<uint64_t> times =
      census_times(60 * kSecond, {kLostUs, 0, 1000}, [](uint64_t now) { return now * 100; });
  EXPECT_GE(times.size(), 8U);
  EXPECT_LE(times.size() * kLostUs, 60 * kSecond / 50);
}

TEST(CensusSchedule, AFrugalOnePaysForAChildThatFindsNoProcessorFree) {
  const auto censuses_with = [](unsigned processors) {
    return census_times(
               60 * kSecond, {10'000, 200'000, 1000, true}, [](uint64_t now) { return now * 100; },
               CensusSchedule::frugal(processors))
        .size();
  };
  EXPECT_GE(censuses_with(8), 15U);
  EXPECT_LE(censuses_with(1) * 110'000, 60 * kSecond / 50);
  EXPECT_GE(censuses_with(1), 3U);
}

TEST(CensusSchedule, TakesOneCensusEarlyWhenMemoryIsAboutToRunShort) {
  const auto sizes_at_censuses = [](uint64_t limit) {
    CensusSchedule schedule;
    std::vector<uint64_t> sizes;
    for (uint64_t now = 0; now < kSecond; now += schedule.period_us()) {
      CensusSchedule::Reading reading{now, now, now, 0, now * 400};
      if (schedule.needs_headroom(reading.rss_bytes)) {
        reading.headroom_bytes = limit - reading.rss_bytes;
      }
      if (const std::optional<CensusTrigger> trigger = schedule.update(reading).trigger) {
        sizes.push_back(reading.rss_bytes);
        schedule.note(*trigger, reading, {25'000, 0, 1000});
      }
    }
    return sizes;
  };
  EXPECT_TRUE(sizes_at_censuses(8000 * kMegabyte).empty());
  const std::vector<uint64_t> sizes = sizes_at_censuses(480 * kMegabyte);
  ASSERT_EQ(sizes.size(), 1U);
  EXPECT_NEAR(sizes.front(), 130 * kMegabyte, 10 * kMegabyte);
}

TEST(CensusSchedule, AsksForACollectionOnlyWhileTheProgramAllocates) {
  CensusSchedule schedule;
  uint64_t now = 0;
  for (; now < 100 * kSecond; now += schedule.period_us()) {
    ASSERT_FALSE(schedule.update({now, 0, 5 * kMegabyte}).is_overdue);
  }
  EXPECT_TRUE(schedule.update({now, 0, 6 * kMegabyte}).is_overdue);
}

TEST(CensusSchedule, LetsNoSlowProgramGoUnexaminedForOverHalfOfItsRun) {
  CensusSchedule schedule;
  schedule.note(CensusTrigger::kRoutine, {10 * kSecond, 0, kMegabyte}, {1000, 0, 1000});
  uint64_t now = 10 * kSecond;
  while (now < 100 * kSecond && !schedule.update({now, 0, kMegabyte + 20'000}).is_overdue) {
    now += kSecond;
  }
  EXPECT_EQ(now, 20 * kSecond);
}

TEST(CensusSpread, KeepsTheLatestTheFirstAndTheLargestAndLeavesNoWideGap) {
  std::vector<CensusHead> heads(200);
  for (size_t index = 0; index < heads.size(); ++index) {
    heads[index].time_us = heads[index].allocated_bytes = index;
  }
  heads[37].reachable.bytes = 1;
  const auto kept = [&](size_t count) {
    const std::vector<bool> is_kept = choose_censuses(heads, count);
    std::vector<size_t> indexes;
    for (size_t index = 0; index < is_kept.size(); ++index) {
      if (is_kept[index]) indexes.push_back(index);
    }
    return indexes;
  };
  EXPECT_EQ(kept(0), std::vector<size_t>());
  EXPECT_EQ(kept(1), std::vector<size_t>{199});
  EXPECT_EQ(kept(3), (std::vector<size_t>{0, 37, 199}));
  const std::vector<size_t> spread = kept(20);
  ASSERT_EQ(spread.size(), 20U);
  for (size_t index = 1; index < spread.size(); ++index) {
    EXPECT_LE(spread[index] - spread[index - 1], spread[index] > 180 ? 10U : 30U);
  }
}

void plant(const std::string& path, const std::string& text) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  write_file(path, text);
}

TEST(MemoryHeadroom, IsTheLeastOfTheMachineAndEachCgroupAbove) {
  EXPECT_EQ(memory_headroom("."), std::nullopt);
  plant("proc/meminfo", "MemTotal:  9000 kB\nMemAvailable:    8000 kB\n");
  EXPECT_EQ(memory_headroom("."), 8000U << 10);

  plant("proc/self/cgroup", "0::/system.slice/shop.service\n");
  plant("sys/fs/cgroup/system.slice/shop.service/memory.max", "max\n");
  plant("sys/fs/cgroup/system.slice/memory.max", "5000\n");
  plant("sys/fs/cgroup/system.slice/memory.current", "4000\n");
  plant("sys/fs/cgroup/system.slice/memory.stat",
        "anon 3000\nactive_file 700\ninactive_file 300\n");
  EXPECT_EQ(memory_headroom("."), 1300U);
  plant("sys/fs/cgroup/system.slice/memory.high", "3000\n");
  EXPECT_EQ(memory_headroom("."), 0U);

  // A container without a namespace for cgroups has its own at the top.
  plant("proc/self/cgroup", "5:cpu:/docker/1\n4:memory:/docker/1\n0::/\n");
  plant("sys/fs/cgroup/memory/memory.limit_in_bytes", "7000\n");
  plant("sys/fs/cgroup/memory/memory.usage_in_bytes", "4000\n");
  plant("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 500\n");
  EXPECT_EQ(memory_headroom("."), 3500U);
}

TEST(MemoryHeadroom, LeavesTheProgramItsShareOfAStrictCommitLimit) {
  plant("proc/self/status", "VmRSS:\t 900 kB\nRssAnon:\t 700 kB\nVmData:\t 1000 kB\n");
  plant("proc/meminfo", "CommitLimit: 9000 kB\nCommitted_AS: 7500 kB\n");
  plant("proc/sys/vm/overcommit_memory", "0\n");
  EXPECT_EQ(size_of_copy(".").private_bytes, 700U << 10);
  EXPECT_TRUE(size_of_copy(".").can_be_committed);
  plant("proc/sys/vm/overcommit_memory", "2\n");
  EXPECT_FALSE(size_of_copy(".").can_be_committed);
}

}  // namespace
}  // namespace heapbuddy::test
