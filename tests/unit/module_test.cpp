// The module's parts that need no Mono.

#include <gtest/gtest.h>

#include "libheapbuddy/recording/settings.h"
#include "profiler/accounting/sampler.h"
#include "profiler/liveness/heap_census.h"
#include "tests/support/files.h"

namespace heapbuddy {

struct WorldStoppedForTests {
  static WorldStopped make() { return {}; }
};

namespace test {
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
  EXPECT_EQ(expand_path("%p-%t-%%p-%x%", 42, 1'700'000'000), "42-20231114-221320-%p-%x%");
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
  static inline uint64_t size_now_;
  static uint64_t at(size_t index) { return reinterpret_cast<uintptr_t>(&heap_[index]); }

  Liveness() {
    heap_.fill(0);
    size_now_ = 24;
    catalog_.context_of(kEmptyStack, catalog_.type_named("T"));
  }

  void allocate(size_t index, bool is_unsized = false) {
    tracker_.adopt(TrackedObject{at(index), 0, Weighting::kItself, is_unsized, 24, 0, 0});
  }

  std::string census(std::initializer_list<size_t> walked, CensusOccasion occasion) {
    AddressSet seen;
    for (const size_t index : walked) seen.insert(at(index));
    const char* fault = settle_census(stopped_, tracker_, seen, occasion, 0);
    return fault != nullptr ? fault : "";
  }

  const WorldStopped stopped_ = WorldStoppedForTests::make();
  Catalog catalog_{64, 100};
  Ledger ledger_{catalog_, 0, 0};
  ObjectTracker tracker_{
      ledger_,
      {[](uint64_t address) { return address < at(8); }, [](uint64_t) { return size_now_; }}};
};

TEST_F(Liveness, HeadersTellMovedPinnedAndDead) {
  for (const size_t index : {0, 1, 2, 15}) allocate(index);
  heap_[0] = at(8) | 1;
  heap_[1] = 2;
  EXPECT_EQ(tracker_.read_young(stopped_), 24U);
  EXPECT_EQ(ledger_.usage().live_objects, 3U);
  EXPECT_EQ(census({1, 8, 15}, CensusOccasion::kMinor), "");
  EXPECT_EQ(census({1, 8}, CensusOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().live_objects, 2U);
}

TEST_F(Liveness, ARuntimeThatMarksMovesOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = at(8) | 4;
  tracker_.read_young(stopped_);
  EXPECT_CONTAINS(census({8}, CensusOccasion::kMinor), "objects that were not followed");
}

TEST_F(Liveness, ARuntimeThatUsesThePinBitOtherwiseIsNoticed) {
  allocate(0);
  heap_[0] = 2;
  tracker_.read_young(stopped_);
  EXPECT_CONTAINS(census({}, CensusOccasion::kMajor), "a survivor was not where they said");
}

// One of SGen's blocks, with 24-byte slots, that holds two old objects.
class Marks : public Liveness {
 protected:
  Marks() {
    block_.fill(0);
    block_[0] = 24;
    for (const size_t word : {kFirst, kSecond}) {
      old_tracker_.adopt(TrackedObject{address_of(word), 0, Weighting::kItself, false, 24, 0, 0});
    }
  }

  static uint64_t address_of(size_t word) { return reinterpret_cast<uintptr_t>(&block_[word]); }

  // A major collection in which only the first is marked, if any, and a walk would see `walked`.
  void collect(bool is_first_marked, std::initializer_list<size_t> walked) {
    block_[5 + kFirst / 64] = is_first_marked ? uint64_t{1} << kFirst % 64 : 0;
    old_tracker_.read_old(stopped_, false);
    if (old_tracker_.marks().is_trusted()) return;
    ++walks_;
    AddressSet seen;
    for (const size_t word : walked) seen.insert(address_of(word));
    EXPECT_EQ(settle_census(stopped_, old_tracker_, seen, CensusOccasion::kMajor, 0), nullptr);
  }

  static constexpr size_t kFirst = 100;
  static constexpr size_t kSecond = 103;
  alignas(65536) static inline std::array<uint64_t, 2048> block_;
  ObjectTracker old_tracker_{ledger_, {[](uint64_t) { return false; }, nullptr}};
  int walks_ = 0;
};

TEST_F(Marks, ReplaceTheWalkOnceTheyHaveAgreedWithIt) {
  collect(true, {kFirst});
  collect(false, {});
  EXPECT_EQ(walks_, 1);
  EXPECT_EQ(ledger_.usage().live_objects, 0U);
  EXPECT_FALSE(old_tracker_.marks().take_news());
}

TEST_F(Marks, ThatDisagreeWithTheWalkAreNeverUsed) {
  collect(true, {kFirst, kSecond});
  collect(true, {kFirst, kSecond});
  EXPECT_EQ(walks_, 2);
  EXPECT_EQ(ledger_.usage().live_objects, 2U);
  EXPECT_TRUE(old_tracker_.marks().take_news());
}

TEST_F(Marks, InABlockOfAnotherShapeAreNotBelieved) {
  collect(true, {kFirst});
  block_[0] = 0;
  collect(false, {kFirst});
  EXPECT_EQ(ledger_.usage().live_objects, 1U);
  EXPECT_TRUE(old_tracker_.marks().take_news());
}

TEST_F(Liveness, AStringCaughtBeforeItsLengthIsSetIsCorrectedLater) {
  allocate(9, true);
  size_now_ = 1000;
  EXPECT_EQ(census({9}, CensusOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().allocated_bytes, 1000U);
  EXPECT_EQ(census({}, CensusOccasion::kMajor), "");
  EXPECT_EQ(ledger_.usage().live_bytes, 0U);
}

}  // namespace
}  // namespace test
}  // namespace heapbuddy
