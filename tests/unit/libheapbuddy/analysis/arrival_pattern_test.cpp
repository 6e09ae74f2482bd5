#include <gtest/gtest.h>

#include <cmath>
#include <map>
#include <random>

#include "libheapbuddy/analysis/leaks/arrival_pattern.h"

namespace heapbuddy {
namespace {

using Kind = ArrivalPattern::Kind;

// The kinds found in 200 random draws around the given rate.
template <class RateAt>
std::map<Kind, int> kinds_for(RateAt rate_at) {
  std::mt19937 random(1);
  std::map<Kind, int> kinds;
  for (int draw = 0; draw < 200; ++draw) {
    Arrivals arrivals{};
    for (size_t cell = 0; cell < kCells; ++cell) {
      if (rate_at(cell) > 0) arrivals[cell] = std::poisson_distribution<int>(rate_at(cell))(random);
    }
    ++kinds[find_pattern(arrivals, 12).kind];
  }
  return kinds;
}

TEST(ArrivalPattern, GrowthIsSteadyInAFlowInBurstsAndAfterALoad) {
  EXPECT_EQ(kinds_for([](size_t) { return 50.0; })[Kind::kSteady], 200);
  EXPECT_EQ(kinds_for([](size_t cell) { return cell % 12 == 3 ? 500.0 : 0; })[Kind::kSteady], 200);
  EXPECT_EQ(kinds_for([](size_t cell) { return cell < 2 ? 1e5 : 50; })[Kind::kSteady], 200);
  EXPECT_EQ(kinds_for([](size_t cell) { return cell < 25 ? 0 : 50.0; })[Kind::kSteady], 200);
}

TEST(ArrivalPattern, AWarmUpAndAFillingCacheHaveStopped) {
  EXPECT_EQ(kinds_for([](size_t cell) { return cell < 3 ? 500.0 : 0; })[Kind::kClustered], 200);
  EXPECT_EQ(kinds_for([](size_t cell) { return cell < 20 ? 50.0 : 0; })[Kind::kStopped], 200);
  EXPECT_LE(kinds_for([](size_t cell) { return 500 * std::exp(cell * -0.18); })[Kind::kSteady], 4);
}

}  // namespace
}  // namespace heapbuddy
