// The module's parts that need no Mono.

#include <gtest/gtest.h>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/sampler.h"
#include "profiler/liveness/sgen_survivors.h"
#include "profiler/support/health.h"
#include "tests/support/fake_heap.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

using namespace std::chrono_literals;

TEST(Settings, CommasBeforeTheFirstKeyBelongToThePath) {
  const Settings settings =
      parse_settings("a,b.log,sample=512k,trace=alloc+free,collect-every=5min,gclog=x,y");
  EXPECT_EQ(settings.path, "a,b.log");
  EXPECT_EQ(settings.sample_bytes, 524288U);
  EXPECT_EQ(settings.traced, kTraceAllocations | kTraceDeaths);
  EXPECT_EQ(settings.collect_every, 5min);
  EXPECT_EQ(settings.gclog, "x,y");
  EXPECT_EQ(parse_settings("depth=3").path, "outfile");
  EXPECT_EQ(parse_settings(",depth=3").depth, 3U);
  EXPECT_EQ(parse_settings("./a=b.log").path, "./a=b.log");
  Process process;
  process.pid = 42;
  process.start_unix_us = 1'700'000'000'000'000;
  EXPECT_EQ(expand_path("%p-%t-%%p-%x%", process), "42-20231114-221320-%p-%x%");
}

TEST(Settings, BadValuesAreRefused) {
  for (const char* text :
       {"depth=", "depth=9999", "sample=0", "unwind=slow", "format=5", "trace=", "trace=alloc+x",
        "collect-every=5", "dump-every=0s", "quiet=maybe", "format=6,sample=1k", "colour=on"}) {
    EXPECT_THROW(parse_settings(text), Error) << text;
  }
}

TEST(Sampler, IsUnbiasedForEverySize) {
  constexpr uint64_t kInterval = 4096;
  constexpr int kEach = 400'000;
  constexpr std::array<uint64_t, 4> kSizes = {64, 2048, 4096, 40'000};
  Sampler sampler(kInterval, 1);
  std::array<double, kSizes.size()> estimates{};
  for (int round = 0; round < kEach; ++round) {
    for (size_t index = 0; index < kSizes.size(); ++index) {
      if (sampler.passes_over(kSizes[index])) continue;
      TrackedObject object{8, 0, sampler.take(kSizes[index]), false, 0, 0, 0};
      object.set_size(kSizes[index]);
      estimates[index] += static_cast<double>(objects_represented(object, kInterval));
    }
  }
  EXPECT_NEAR(estimates[0], kEach, kEach * 0.05);
  for (size_t index = 1; index < kSizes.size(); ++index) {
    EXPECT_NEAR(estimates[index], kEach, kEach * 0.01);
  }
}

// A heap of one-word objects, whose first half is the nursery.
class Liveness : public testing::Test {
 protected:
  static inline std::array<uintptr_t, 16> heap_;
  static uint64_t at(size_t index) { return reinterpret_cast<uintptr_t>(&heap_[index]); }

  Liveness() {
    heap_.fill(0);
    collector_.nursery_start = at(0);
    collector_.nursery_end = at(8);
    catalog_.context_of(kEmptyStack, catalog_.type_named("T"));
  }

  void allocate(size_t index, bool is_unsized = false) {
    tracker_.adopt(TrackedObject{at(index), 0, Weighting::kItself, is_unsized, 24, 0, 0});
  }

  std::string walk(std::initializer_list<size_t> walked, WalkOccasion occasion) {
    AddressSet seen;
    for (const size_t index : walked) seen.insert(at(index));
    const char* fault = survivors_.apply_walk(stopped_, seen, occasion, 0);
    return fault != nullptr ? fault : "";
  }

  const WorldStopped stopped_ = WorldStoppedForTests::make();
  Catalog catalog_{64, 100};
  Ledger ledger_{catalog_, 0, 0};
  FakeHeap collector_;
  ObjectTracker tracker_{ledger_, collector_};
  SgenSurvivors survivors_{tracker_};
};

TEST_F(Liveness, HeadersTellMovedPinnedAndDead) {
  for (const size_t index : {0, 1, 2, 15}) allocate(index);
  heap_[0] = at(8) | 1;
  heap_[1] = 2;
  EXPECT_EQ(survivors_.read_headers(stopped_), 24U);
  EXPECT_EQ(ledger_.usage().live_objects, 3U);
  EXPECT_EQ(walk({1, 8, 15}, WalkOccasion::kMinor), "");
  EXPECT_EQ(walk({1, 8}, WalkOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().live_objects, 2U);
}

TEST_F(Liveness, ARuntimeThatMarksMovesOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = at(8) | 4;
  survivors_.read_headers(stopped_);
  EXPECT_CONTAINS(walk({8}, WalkOccasion::kMinor), "objects that were not followed");
}

TEST_F(Liveness, ARuntimeThatUsesThePinBitOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = 2;
  survivors_.read_headers(stopped_);
  EXPECT_CONTAINS(walk({}, WalkOccasion::kMajor), "a survivor was not where they said");
}

TEST_F(Liveness, MovesAndAWalkOfTheNurseryTellTheSameAsHeaders) {
  for (const size_t index : {0, 1, 2, 15}) allocate(index);
  SgenMoves moves;
  moves.add(at(0), at(8));
  moves.add(at(15), at(14));
  moves.add(at(8), at(9));
  moves.build_index();
  AddressSet nursery;
  nursery.insert(at(1));
  EXPECT_EQ(survivors_.apply_moves(stopped_, moves, nursery, true), 24U);
  EXPECT_EQ(walk({1, 9, 14}, WalkOccasion::kMinor), "");
  EXPECT_EQ(ledger_.usage().live_objects, 3U);
}

TEST(PackedObjects, ComeBackAsTheyWere) {
  std::mt19937 random(1);
  std::vector<TrackedObject> objects;
  PackedObjects packed;
  for (uint64_t address = 1 << 20; objects.size() < 100'000;) {
    const uint32_t shape = random() % 50 == 0 ? random() % 2000 : random() % 4;
    if (random() % 100 == 0) address = (1 << 20) + random() % 100'000 * 8;
    objects.push_back(
        TrackedObject{address, 0, Weighting::kItself, false, 24 + shape * 8, shape, 7});
    packed.push_back(objects.back());
    address += objects.back().size();
  }
  EXPECT_LT(packed.size_bytes(), 2 * objects.size());
  size_t same = 0;
  packed.drain([&](const TrackedObject& object) {
    if (std::memcmp(&object, &objects.at(same), sizeof(object)) == 0) ++same;
  });
  EXPECT_EQ(same, objects.size());
}

TEST(Health, NamesTheExceptionThatStoppedIt) {
  const auto cause_of = [](const auto& exception) {
    Health health;
    health.guard([&] { throw exception; });
    return std::string(health.stop_cause());
  };
  EXPECT_CONTAINS(cause_of(std::bad_alloc()), "no memory left");
  EXPECT_EQ(cause_of(Error("planted")), "planted");
  EXPECT_EQ(cause_of(std::logic_error("planted")), "an error inside the profiler: planted");
}

// One of SGen's blocks, with 24-byte slots, that holds two old objects.
class Marks : public Liveness {
 protected:
  Marks() {
    block_.fill(0);
    block_[0] = 24;
    for (const size_t word : {kFirst, kSecond}) {
      tracker_.adopt(TrackedObject{address_of(word), 0, Weighting::kItself, false, 24, 0, 0});
    }
  }

  static uint64_t address_of(size_t word) { return reinterpret_cast<uintptr_t>(&block_[word]); }

  // A major collection in which only the first is marked, if any, and a walk would see `walked`.
  void collect(bool is_first_marked, std::initializer_list<size_t> walked) {
    block_[5 + kFirst / 64] = is_first_marked ? uint64_t{1} << kFirst % 64 : 0;
    survivors_.read_marks(stopped_, false);
    if (survivors_.marks().is_trusted()) return;
    ++walks_;
    AddressSet seen;
    for (const size_t word : walked) seen.insert(address_of(word));
    EXPECT_EQ(survivors_.apply_walk(stopped_, seen, WalkOccasion::kMajor, 0), nullptr);
  }

  static constexpr size_t kFirst = 100;
  static constexpr size_t kSecond = 103;
  alignas(65536) static inline std::array<uint64_t, 2048> block_;
  int walks_ = 0;
};

TEST_F(Marks, ReplaceTheWalkOnceTheyHaveAgreedWithIt) {
  collect(true, {kFirst});
  collect(false, {});
  EXPECT_EQ(walks_, 1);
  EXPECT_EQ(ledger_.usage().live_objects, 0U);
  EXPECT_FALSE(survivors_.marks().take_news());
}

TEST_F(Marks, ThatDisagreeWithTheWalkAreNeverUsed) {
  collect(true, {kFirst, kSecond});
  collect(true, {kFirst, kSecond});
  EXPECT_EQ(walks_, 2);
  EXPECT_EQ(ledger_.usage().live_objects, 2U);
  EXPECT_TRUE(survivors_.marks().take_news());
}

TEST_F(Marks, InABlockOfAnotherShapeAreNotBelieved) {
  collect(true, {kFirst});
  block_[0] = 0;
  collect(false, {kFirst});
  EXPECT_EQ(ledger_.usage().live_objects, 1U);
  EXPECT_TRUE(survivors_.marks().take_news());
}

TEST_F(Liveness, AStringCaughtBeforeItsLengthIsSetIsCorrectedLater) {
  allocate(9, true);
  collector_.string_bytes = 1000;
  EXPECT_EQ(walk({9}, WalkOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().allocated_bytes, 1000U);
  EXPECT_EQ(walk({}, WalkOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().live_bytes, 0U);
}

}  // namespace
}  // namespace heapbuddy::test
