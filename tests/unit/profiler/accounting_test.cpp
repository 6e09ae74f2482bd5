#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <map>
#include <random>
#include <vector>

#include "libheapbuddy/format/record_sink.h"
#include "profiler/accounting/allocation_queue.h"
#include "profiler/accounting/object_tracker.h"
#include "profiler/accounting/packed_objects.h"
#include "profiler/accounting/sampler.h"
#include "tests/support/fake_heap.h"

namespace heapbuddy::test {
namespace {

TEST(Sampler, IsUnbiasedForEverySize) {
  constexpr uint64_t kInterval = 4096;
  constexpr int kEach = 400'000;
  constexpr std::array<uint64_t, 4> kSizes = {64, 2048, 4096, 40'000};
  Sampler sampler(kInterval, 1);
  std::array<double, kSizes.size()> estimates{};
  for (int round = 0; round < kEach; ++round) {
    for (size_t index = 0; index < kSizes.size(); ++index) {
      if (sampler.passes_over(kSizes[index])) continue;
      estimates[index] += sampler.take(kSizes[index]);
    }
  }
  EXPECT_NEAR(estimates[0], kEach, kEach * 0.05);
  for (size_t index = 1; index < kSizes.size(); ++index) {
    EXPECT_NEAR(estimates[index], kEach, kEach * 0.01);
  }
}

TEST(PackedObjects, ComeBackAsTheyWere) {
  std::mt19937 random(1);
  std::vector<TrackedObject> objects;
  PackedObjects packed;
  for (uint64_t address = 1 << 20; objects.size() < 100'000;) {
    const uint32_t shape = random() % 50 == 0 ? random() % 2000 : random() % 4;
    if (random() % 100 == 0) address = (1 << 20) + random() % 100'000 * 8;
    objects.push_back(
        {.address = address, .bytes = 24 + shape * 8, .context = shape, .birth_epoch = 7});
    packed.push_back(objects.back());
    address += objects.back().size();
  }
  EXPECT_LT(packed.size_bytes(), 2 * objects.size());
  size_t same = 0;
  packed.drain([&](const TrackedObject& object) {
    if (object == objects.at(same)) ++same;
  });
  EXPECT_EQ(same, objects.size());
}

std::vector<TrackedObject> by_address(std::vector<TrackedObject> objects) {
  std::ranges::sort(objects, {}, &TrackedObject::address);
  return objects;
}

TEST(OldObjects, KeepEveryFieldToItsLimitInTenBytes) {
  std::mt19937_64 random(1);
  std::vector<TrackedObject> objects;
  OldObjects old;
  for (uint32_t index = 0; index < 100'000; ++index) {
    const uint64_t words = index % 2000 == 0 ? random() >> 30 : random() % 8193;
    objects.push_back({random() >> 19 << 3, words * 8, static_cast<ContextId>(random() >> 42),
                       index % 5003 == 0 ? UINT32_MAX : 1, index % 3001 == 0,
                       static_cast<uint16_t>(1023 - index / 500 % 3), UINT32_MAX - index / 700});
    old.push_back(objects.back());
  }
  EXPECT_LT(old.size_bytes(), 10.1 * objects.size());

  const auto keep = [](TrackedObject& object) {
    object.address ^= uint64_t{0xffff} << 32;
    return object.context % 3 != 0 && object.birth_epoch % 5 != 0;
  };
  old.keep_if(false, keep);
  std::vector<TrackedObject> expected;
  for (TrackedObject& object : objects) {
    if (keep(object)) expected.push_back(object);
  }
  std::vector<TrackedObject> found;
  old.for_each([&](const TrackedObject& object) { found.push_back(object); });
  EXPECT_EQ(old.size(), expected.size());
  EXPECT_TRUE(by_address(found) == by_address(expected));
}

// A run whose nursery lies across two regions, and once holds more than NewObjects does.
struct TrackedRun {
  std::vector<TrackedObject> survivors;
  std::map<ContextId, Counters> counters;

  explicit TrackedRun(bool is_in_batches) {
    ContextTable contexts{64, 100};
    for (int type = 0; type < 50; ++type) {
      contexts.context_of(kEmptyStack, contexts.type_named(std::to_string(type)));
    }
    AccountantTable accountants{contexts, {}, 0};
    FakeHeap heap;
    heap.nursery_start = NewObject::kRegionBytes - 40'000;
    heap.nursery_end = heap.nursery_start + (uint64_t{1} << 30);
    ObjectTracker tracker{accountants, heap};
    Semaphore consumer;
    ChunkPool pool(consumer);
    AllocationQueue queue(pool);
    std::mt19937 random(1);
    uint64_t next_young = heap.nursery_start;
    uint64_t next_old = heap.nursery_end;
    for (const size_t count : {size_t{5000}, NewObjects::kCapacity + 5000, size_t{0}, size_t{99}}) {
      for (size_t index = 0; index < count; ++index) {
        const uint64_t bytes = 16 + 8 * (random() % (random() % 100 == 0 ? 3000 : 4));
        uint64_t& next = random() % 200 == 0 ? next_old : next_young;
        const TrackedObject object{std::exchange(next, next + bytes), bytes,
                                   static_cast<ContextId>(random() % 50)};
        is_in_batches ? queue.push(object.address, bytes, object.context) : tracker.add(object);
      }
      while (queue.pop([&](auto objects, uint64_t region) { tracker.add(objects, region); },
                       [&](const TrackedObject& object) { tracker.add(object); })) {
      }
      tracker.count();
      tracker.update_young(WorldStoppedForTests::make(), [](const TrackedObject& object) {
        const uint64_t fate = object.address / 8 % 31;
        return fate == 0   ? Survival{Survival::Kind::kMoved, object.address + (uint64_t{1} << 40)}
               : fate == 1 ? Survival{Survival::Kind::kPinned}
                           : Survival{Survival::Kind::kDead};
      });
      accountants.close_epoch();
      tracker.start_epoch(accountants.usage().allocated_bytes);
    }
    tracker.for_each(
        1, [&](const TrackedObject& object, uint8_t /*band*/) { survivors.push_back(object); });
    struct : RecordSink {
      void on_change(const ContextChange& change) override {
        (*sums)[change.context] += change.difference;
      }
      std::map<ContextId, Counters>* sums;
    } sink;
    sink.sums = &counters;
    deliver_records(accountants.records().view(), sink);
  }
};

TEST(ObjectTracker, CountsQueuedBatchesAsItCountsSingleObjects) {
  const TrackedRun single(false);
  const TrackedRun batched(true);
  EXPECT_GT(single.survivors.size(), 30'000U);
  EXPECT_EQ(single.counters.size(), 50U);
  EXPECT_TRUE(by_address(batched.survivors) == by_address(single.survivors));
  EXPECT_TRUE(batched.counters == single.counters);
}

}  // namespace
}  // namespace heapbuddy::test
