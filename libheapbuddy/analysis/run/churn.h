#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/garbage_rules.h"
#include "libheapbuddy/analysis/run/sites.h"

namespace heapbuddy {

// A mark that the program makes again and again, as once a frame.
struct RepeatedMark {
  std::string name;
  size_t first = 0;  // these two index Profile::marks
  size_t last = 0;
  uint64_t periods = 0;
};

// The one of that name or else the commonest, within the profile's window. Throws an Error if a
// named one is not made twice there.
std::optional<RepeatedMark> find_repeated_mark(const Profile& profile,
                                               const std::optional<std::string>& name);

// One kind of garbage, of one line of the program's own.
struct Churn {
  GarbageKind kind = GarbageKind::kOther;
  Amount allocated;
  uint64_t bytes_between_marks = 0;  // from the first to the last
  double collections = 0;            // its share of those that allocating caused

  // These are of the type and rule with the most bytes, and of their largest context.
  const GarbageRule* rule = nullptr;  // null for kOther
  TypeId type = 0;
  StackId stack = kEmptyStack;  // from that line outward
  std::optional<FrameId> call;  // what the line called, unless it allocated itself
};

struct ChurnSummary {
  std::vector<Churn> rows;       // largest first
  uint64_t allocated_bytes = 0;  // these two also count what `match` leaves out
  uint64_t bytes_between_marks = 0;
  uint64_t caused_collections = 0;
  uint64_t forced_collections = 0;  // by the program or the profiler
};

// With a mark, it reads the log again.
ChurnSummary find_churn(const Profile& profile, Charging charging, const std::string& match,
                        const std::optional<RepeatedMark>& mark);

}  // namespace heapbuddy
