#include "libheapbuddy/analysis/run/pause_diagnosis.h"

#include <gtest/gtest.h>

#include "libheapbuddy/format/collector_traits.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMegabyte = 1 << 20;

// A run of ten seconds. The profiler adds 1 ms to each pause.
class Pauses : public testing::Test {
 protected:
  Pauses() { profile.process.collector = kSgenName; }

  void add(size_t count, uint64_t milliseconds, const char* reason, uint64_t nursery_bytes = 0) {
    CollectionEntry one;
    one.kind = nursery_bytes != 0 ? CollectionKind::kMinor : CollectionKind::kMajor;
    one.profiler_ns = 1'000'000;
    one.pause_ns = (milliseconds + 1) * 1'000'000;
    one.freed_bytes = nursery_bytes / 4;
    one.promoted_bytes = nursery_bytes / 2;
    one.reason = reason;
    profile.collections.insert(profile.collections.end(), count, one);
  }

  PauseDiagnosis diagnosis() const { return diagnose_pauses(profile, 10'000'000); }

  Profile profile;
};

TEST_F(Pauses, ThatTheProfilerForcedAreNotThePrograms) {
  add(10, 1, "Nursery full", 4 * kMegabyte);
  add(1, 4989, "snapshot");
  EXPECT_EQ(diagnosis().all.longest_ns, 1'000'000U);
  EXPECT_DOUBLE_EQ(diagnosis().share, 10.0 / 5000);
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kNoneNeeded);
}

TEST_F(Pauses, OfManyMinorsCallForALargerNurseryUnlessTheSurvivorsStay) {
  add(500, 4, "Nursery full", 4 * kMegabyte);
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kLargerNursery);
  EXPECT_EQ(diagnosis().nursery_bytes, 32 * kMegabyte);
  profile.usage.live_bytes = 1000 * kMegabyte;
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kKeepLess);
}

TEST_F(Pauses, OfLongMinorsCallForASmallerNursery) {
  add(20, 80, "Nursery full", 128 * kMegabyte);
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kSmallerNursery);
}

TEST_F(Pauses, OfLongMajorsCallForConcurrencyOnlyWhereItIsMissing) {
  add(3, 200, "Minor allowance");
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kConcurrentMajors);
  profile.process.collector = kBoehmName;
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kKeepLess);
  profile.process.collector = kSgenName;
  profile.collections.back().concurrent = true;
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kKeepLess);
}

TEST_F(Pauses, OfCollectCallsAreBlamedOnThem) {
  add(100, 1, "Nursery full", 4 * kMegabyte);
  add(50, 30, "user request");
  EXPECT_EQ(diagnosis().advice, PauseAdvice::kRemoveCollectCalls);
  EXPECT_EQ(diagnosis().driver->reason, "user request");
}

}  // namespace
}  // namespace heapbuddy
