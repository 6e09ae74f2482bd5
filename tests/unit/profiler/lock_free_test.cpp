// The structures that threads share without a lock. `./dev test` also runs these under TSan.

#include <gtest/gtest.h>

#include <mutex>
#include <thread>
#include <vector>

#include "profiler/accounting/allocation_queue.h"
#include "profiler/support/shared_map.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy::test {
namespace {

template <class Work>
void run_together(unsigned count, Work work) {
  std::vector<std::jthread> threads;
  for (unsigned index = 0; index < count; ++index) threads.emplace_back(work, index);
}

TEST(LockFree, AMapsReadersSeeTheRightValueOrAMiss) {
  constexpr uint64_t kKeys = 50'000;
  SharedMap map;
  std::atomic<uint64_t> wrong{0};
  run_together(3, [&](unsigned index) {
    for (uint64_t key = 1; key <= kKeys; ++key) {
      if (index == 0) {
        map.set(key << 12, key);
      } else if (const uint64_t found = map.find(key << 12); found != 0 && found != key) {
        ++wrong;
      }
    }
  });
  EXPECT_EQ(wrong, 0U);
  for (uint64_t key = 1; key <= kKeys; ++key) ASSERT_EQ(map.find(key << 12), key);
  map.clear();
  EXPECT_EQ(map.find(1 << 12), 0U);
}

TEST(LockFree, QueuesDeliverEverythingInOrderThroughASharedPool) {
  constexpr unsigned kProducers = 3;
  constexpr uint32_t kEach = 200'000;
  Semaphore consumer;
  ChunkPool pool(consumer);
  std::array<AllocationQueue, kProducers> queues{AllocationQueue(pool), AllocationQueue(pool),
                                                 AllocationQueue(pool)};
  // Some are too large for one entry, and some lie in another region than the one before.
  const auto address_of = [](uint64_t queue, uint64_t number) {
    return 8 * (1 + queue + number) + number / 1000 % 2 * NewObject::kRegionBytes;
  };
  const auto size_of = [](uint64_t number) { return 16 + number % 1100 * 8; };
  uint64_t misplaced = 0;
  run_together(kProducers + 1, [&](unsigned index) {
    if (index < kProducers) {
      for (uint32_t number = 0; number < kEach; ++number) {
        queues[index].push(address_of(index, number), size_of(number), number);
      }
      return;
    }
    std::array<uint32_t, kProducers> next{};
    for (unsigned turn = 0; next != std::array{kEach, kEach, kEach};
         turn = (turn + 1) % kProducers) {
      const auto check = [&](const TrackedObject& object) {
        const uint32_t number = next[turn]++;
        misplaced += object != TrackedObject{address_of(turn, number), size_of(number), number};
      };
      queues[turn].pop(
          [&](std::span<const NewObject> objects, uint64_t region) {
            for (const NewObject object : objects) check(object.tracked(region));
          },
          check);
      if (turn == 0) pool.trim(0);
    }
  });
  EXPECT_EQ(misplaced, 0U);
  const auto refuse = [](const auto&... /*objects*/) { ADD_FAILURE() << "more was queued"; };
  for (AllocationQueue& queue : queues) EXPECT_FALSE(queue.pop(refuse, refuse));
}

TEST(ChunkPool, UsesAllOfALargePageAndCountsItAsResident) {
  constexpr size_t kPageBytes = 64 << 10;
  Semaphore consumer;
  ChunkPool pool(consumer, kPageBytes);
  AllocationChunk* const first = pool.take();
  AllocationChunk* const second = pool.take();
  EXPECT_EQ(reinterpret_cast<char*>(second) - reinterpret_cast<char*>(first), kPageBytes / 2);
  pool.give_back(first);
  pool.give_back(second);
  pool.trim(0);
  EXPECT_EQ(pool.memory_bytes(), kPageBytes);
}

TEST(LockFree, ThreadsThatRaceToDefineAContextGetTheSameOne) {
  constexpr unsigned kMethods = 60;
  ContextTable contexts(64, 100'000);
  std::array<std::vector<ContextId>, 3> found;
  run_together(found.size(), [&](unsigned index) {
    const auto frame = [&](unsigned method) {
      return contexts.frame_at(contexts.method_named("M" + std::to_string(method), "App"), "", 0);
    };
    for (unsigned outer = 0; outer < kMethods; ++outer) {
      for (unsigned inner = kMethods; inner < 2 * kMethods; ++inner) {
        const PathId path =
            contexts.extend(contexts.extend(kEmptyStack, frame(outer)), frame(inner));
        found[index].push_back(contexts.context_of(path, contexts.type_named("T")).value());
      }
    }
  });
  EXPECT_EQ(found[0], found[1]);
  EXPECT_EQ(found[0], found[2]);
  ByteBuffer records;
  Header header;
  contexts.move_definitions_to(records, header);
  EXPECT_EQ(header.contexts, kMethods * kMethods);
}

}  // namespace
}  // namespace heapbuddy::test
