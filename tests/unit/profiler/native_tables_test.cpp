#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <optional>
#include <random>
#include <thread>
#include <vector>

#include "profiler/native/block_table.h"
#include "profiler/native/mapping_table.h"

namespace heapbuddy {
namespace {

constexpr int kThreads = 3;

template <class Work>
void on_threads(Work work) {
  std::vector<std::jthread> threads;
  for (int thread = 0; thread < kThreads; ++thread) threads.emplace_back(work, thread);
}

TEST(BlockTable, LosesNoBlockWhileThreadsAddRemoveAndScan) {
  static BlockTable table;
  std::array<std::map<uint64_t, uint64_t>, kThreads> expected;
  on_threads([&](int thread) {
    std::mt19937 random(thread);
    std::map<uint64_t, uint64_t>& own = expected[thread];
    for (uint64_t step = 0; step < 40'000; ++step) {
      const uint64_t key = 16 * (1 + thread + kThreads * (random() % 10'000));
      ASSERT_TRUE(table.may_hold(key) || !own.contains(key));
      const std::optional<Block> removed = table.remove(key);
      ASSERT_EQ(removed.has_value(), own.contains(key));
      if (removed) {
        ASSERT_EQ(removed->bytes, own.extract(key).mapped());
      } else {
        ASSERT_TRUE(table.add(key, {0, 1, own[key] = step}));
      }
      if (step % 10'000 == 0) {
        table.for_each([](uint64_t /*key*/, Block block) { ASSERT_EQ(block.count, 1); });
      }
    }
  });
  std::map<uint64_t, uint64_t> found;
  table.for_each([&](uint64_t key, Block block) { found[key] = block.bytes; });
  for (int thread = 1; thread < kThreads; ++thread) expected[0].merge(expected[thread]);
  EXPECT_EQ(found, expected[0]);
  for (const auto& [key, bytes] : found) table.remove(key);
  for (const auto& [key, bytes] : found) ASSERT_FALSE(table.may_hold(key));
}

TEST(MappingQueue, KeepsEachThreadsOrderAndOwnsUpToOverflow) {
  static Semaphore wakes;
  static MappingQueue queue(wakes);
  constexpr uint64_t kEach = 10'000;
  ASSERT_EQ(queue.pop()->owner, MappingOwner::kProfiler);
  std::jthread consumer([] {
    std::array<uint64_t, kThreads> next{};
    for (uint64_t popped = 0; popped < kThreads * kEach;) {
      const std::optional<MappingEvent> event = queue.pop();
      if (!event) continue;
      EXPECT_EQ(event->bytes, next.at(event->start)++);
      ++popped;
    }
  });
  on_threads([](uintptr_t thread) {
    for (uint64_t index = 0; index < kEach; ++index) queue.push({thread, index});
  });
  consumer.join();
  for (size_t index = 0; index < MappingQueue::kCapacity; ++index) queue.push({});
  EXPECT_FALSE(queue.has_overflowed());
  queue.push({});
  EXPECT_TRUE(queue.has_overflowed());
}

TEST(MappingTable, AgreesWithAListOfPages) {
  static SiteTable sites;
  MappingTable table(sites);
  const uintptr_t page = getpagesize();
  const auto site = static_cast<SiteId>(Resource::kMapping);
  std::vector<bool> is_librarys(200);
  std::mt19937 random(1);
  for (int step = 0; step < 2000; ++step) {
    const size_t first = random() % 180;
    const size_t count = 1 + random() % 20;
    const MappingOwner owner =
        std::array{MappingOwner::kNone, MappingOwner::kLibrary, MappingOwner::kCode}[random() % 3];
    table.apply({first * page, count * page - 5, owner, site});
    std::fill_n(is_librarys.begin() + static_cast<ptrdiff_t>(first), count,
                owner == MappingOwner::kLibrary);
    ASSERT_EQ(sites.read(site).added.live_bytes(),
              std::count(is_librarys.begin(), is_librarys.end(), true) * page);
  }
  table.apply({0, 200 * page});
  EXPECT_EQ(sites.read(site).added.live(), 0);
}

}  // namespace
}  // namespace heapbuddy
