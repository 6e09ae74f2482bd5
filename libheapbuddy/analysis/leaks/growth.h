#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

// Tells a leak from a warm-up, a cache and noise by the shape of one site's live bytes.
// docs/leaks.md gives the rules in words.
namespace heapbuddy {

struct GrowthPoint {
  uint64_t round = 0;  // counts major collections; increases, with gaps in a long run
  uint64_t epoch = 0;
  uint64_t live_bytes = 0;
};

// From the least suspicious to the most.
enum class SiteTrend {
  kNone,
  kLevelledOff,   // it grew, and then stood still for longer than it ever had
  kBetweenSteps,  // it has not grown lately, but it has paused for that long before
  kGrowing,
};

struct Growth {
  SiteTrend trend = SiteTrend::kNone;
  bool is_buffer = false;   // a few objects, such as a collection's array
  size_t warmed_up = 0;     // the point from which growth counts
  uint64_t late_bytes = 0;  // gained since then
  uint64_t full_round = 0;  // by which nearly all of that was there
};

// `live_objects` and `live_weight` are the site's at the last point.
Growth judge_growth(std::vector<GrowthPoint> points, uint64_t live_objects, uint64_t live_weight,
                    uint64_t sample_bytes);

}  // namespace heapbuddy
