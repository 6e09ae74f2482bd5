#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/leaks/series/live_history.h"
#include "libheapbuddy/analysis/run/sites.h"

// The causes of a diagnosis, site by site: the `rows` of `leaks`. Nothing is judged here.
namespace heapbuddy {

struct GrowingSite {
  TypeId type = 0;
  StackId stack = kEmptyStack;  // after charging
  Amount live;                  // in its cause
  uint64_t gc = 0;
  double average_age = 0;
  uint64_t growth_bytes = 0;  // since the first of the times, or since its cause began to grow
  std::optional<double> bytes_per_second;
  bool is_between_steps = false;
  std::vector<uint64_t> series;  // live bytes at the first so many of GrowingSites::times_us
  std::optional<std::string> held_by;
};

struct GrowingSites {
  uint64_t majors = 0;             // with allocations between them
  std::vector<uint64_t> times_us;  // of the majors, or of the censuses if those are more
  std::vector<GrowingSite> sites;  // in the order of their causes, and then the largest first
};

GrowingSites growing_sites_of(const Profile& profile, const LiveHistory& history,
                              const Diagnosis& diagnosis, const Charging& charging);

}  // namespace heapbuddy
