#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "libheapbuddy/format/thinning.h"

namespace heapbuddy {

// Which of a log's records stay when it is thinned. Each list has an element for every record of
// its kind, in the log's order.
struct ThinningPlan {
  std::vector<bool> points;           // collections and Progress records
  std::vector<bool> survivor_tables;  // of the same points
  std::vector<uint8_t> reasons;       // of the same points, in `reason_texts`
  std::vector<std::string> reason_texts = {""};
  std::vector<bool> readings;
  std::vector<bool> marks;
  std::vector<bool> unloads;
  std::vector<bool> dumps;
  std::vector<bool> censuses;
};

ThinningPlan plan_thinning(const RecordSource& source, size_t density, size_t censuses);

}  // namespace heapbuddy
