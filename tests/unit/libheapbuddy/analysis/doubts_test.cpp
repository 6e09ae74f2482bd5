#include "libheapbuddy/analysis/leaks/causes/doubts.h"

#include <gtest/gtest.h>

#include <optional>

namespace heapbuddy {
namespace {

constexpr double kEndUs = 10e6;

// The trend of a cause that grew steadily in a run of ten seconds, once its doubts are weighed.
Trend weighed(Cause cause, std::optional<uint64_t> major_us = std::nullopt) {
  Profile profile;
  profile.state = LogState::kComplete;
  profile.time_us = whole(kEndUs);
  profile.usage.allocated_bytes = 100 << 20;
  if (major_us) {
    CollectionEntry& major = profile.collections.emplace_back();
    major.kind = CollectionKind::kMajor;
    major.time_us = *major_us;
  }
  const LiveHistory history;
  const Charging charging;
  cause.holders = {"Some.holder"};
  cause.growth.trend = Trend::kGrowing;
  cause.growth.pattern = Pattern::kSteady;
  cause.growth.stop.time_us = kEndUs;
  cause.growth_bytes = 50'000;
  weigh_doubts(Run(profile, history, charging, Timeline(profile)), cause);
  return cause.growth.trend;
}

TEST(Doubts, FinalizersAreStuckOnlyIfAMajorHasGivenThemTheChanceToRun) {
  Cause cause;
  cause.root_kind = RootKind::kFinalizerQueue;
  cause.growth.gain = 100;
  cause.growth.survival = {.since = {.time_us = 6e6}, .members = 60, .is_intact = true};
  EXPECT_EQ(weighed(cause), Trend::kBounded);
  EXPECT_EQ(weighed(cause, 5'000'000), Trend::kBounded);
  EXPECT_EQ(weighed(cause, 7'000'000), Trend::kGrowing);
}

TEST(Doubts, WhatALastStepBuiltAndLetGoOfIsUnproven) {
  Cause cause;
  cause.is_freed_at_end = true;
  cause.oldest_age_us = 0.9 * kEndUs;
  EXPECT_EQ(weighed(cause), Trend::kGrowing);
  cause.oldest_age_us = 0.05 * kEndUs;
  EXPECT_EQ(weighed(cause), Trend::kUnproven);
  cause.is_freed_at_end = false;
  EXPECT_EQ(weighed(cause), Trend::kGrowing);
}

}  // namespace
}  // namespace heapbuddy
