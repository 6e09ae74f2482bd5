#pragma once

#include <cstdint>
#include <optional>

#include "libheapbuddy/analysis/leaks/series/series.h"

// The one judge of growth. docs/leaks.md explains it, and the simulations in growth_test.cpp
// calibrate it.
namespace heapbuddy {

// Less growth than this is not looked for.
constexpr uint64_t kMinGrowthBytes = 4096;

enum class Trend { kBounded, kUnproven, kGrowing };

enum class Pattern {
  kLevel,
  kTurnover,  // it falls as well as rises
  kStopped,
  kSlowing,
  kLeaving,  // its oldest members have begun to leave
  kSteady,
  kSteps,
  kSurge,   // it began too lately to be called steady
  kSparse,  // too few members or readings for any shape
};

// Amounts are in the series' unit.
struct Growth {
  Trend trend = Trend::kBounded;
  Pattern pattern = Pattern::kLevel;
  Instant start = {};
  Instant stop = {};
  double gain = 0;   // between those, and never given back
  double rises = 0;  // in how many separate rises, roughly
  // The interval for what another run as long as this one would add at the latest rate.
  double least_next_gain = 0;
  double most_next_gain = 0;
  bool is_idle_since_stop = false;     // it grew for as long as the program worked
  bool is_of_lasting_members = false;  // among others that come and go; `stop` is their last birth

  // By the clock it slows smoothly, and it is steady only by the work, which it may itself cause.
  bool slows_in_time = false;

  // What became of the members that an earlier reading counted.
  struct Survival {
    Instant since;
    double members = 0;
    double lost = 0;  // at least
    bool is_intact = false;
    bool is_estimated = false;

    double lost_share() const { return members > 0 ? lost / members : 0; }
    bool has_lost_many() const { return lost_share() > 0.25; }
  };
  std::optional<Survival> survival = {};
};

Growth judge_growth(const Series& series);

}  // namespace heapbuddy
