#pragma once

#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// Less growth than this is not looked for.
constexpr uint64_t kMinLeakBytes = 4096;

// Something that may be growing, as it stood after one major collection.
struct Candidate {
  // Its largest object. A collection of numbers, or a string, grows by replacing that with a larger
  // one.
  struct Buffer {
    uint64_t bytes = 0;
    uint8_t age_band = 0;
    ContextId context = 0;
  };

  Births members;
  std::vector<ContextId> contexts;  // of the members
  Births contents;                  // the members and what they hold
  Buffer buffer;
  bool is_reachable = true;  // a census also counts objects that only wait for their finalizers
};

struct Finding {
  enum class Trend {
    kNone,
    kStopped,   // it stopped growing at `stop_time_us`
    kTurnover,  // its members come and go, and their number is bounded
    kUnclear,   // the log fits both a leak and a bounded structure
    kGrowing,
  };
  // What showed the growth.
  enum class Sign { kMembers, kBacklog, kBuffer, kSurge };

  Trend trend = Trend::kNone;
  Sign sign = Sign::kMembers;
  // The members born in these bands are the growth, or without growth all of them.
  size_t first_band = 0;
  size_t end_band = kAgeBands;
  double start_time_us = 0;
  double stop_time_us = 0;
  bool is_idle_since_stop = false;  // it grew for as long as the program worked

  double average_age_us = 0;
  double oldest_age_us = 0;

  // Whether it went on like that after the collection. One that was freed only as the run ended
  // did.
  bool is_refuted_later = false;
  bool is_freed_at_end = false;
};

// Judges the candidates of collection `gc` by their members' births, and by the history of their
// contexts. Replays the log once or twice.
std::vector<Finding> judge_candidates(const Profile& profile, uint64_t gc,
                                      std::vector<Candidate> candidates, const Charging& charging);

}  // namespace heapbuddy
