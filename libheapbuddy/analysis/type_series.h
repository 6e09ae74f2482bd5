#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/snapshots.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// Live bytes by type, from the type tables.
struct TypeSeries {
  struct Line {
    TypeId type = 0;
    std::vector<uint64_t> live_bytes;  // one for each snapshot
  };

  std::vector<Line> lines;            // the types that reach the most, largest first
  std::vector<uint64_t> other_bytes;  // all the rest that match
};

// Reads the profile's log once more, for the tables of just these snapshots. One that lies between
// collections has the figures of the latest.
TypeSeries read_type_series(const Profile& profile, const std::vector<Snapshot>& snapshots,
                            size_t most_types, const std::string& match = {},
                            const ProgressCallback& report_progress = {});

// A row per snapshot, whose "live_bytes" has a member for each name in the field "types".
Report type_graph_report(const Profile& profile, std::vector<Snapshot> snapshots,
                         TypeSeries series);

}  // namespace heapbuddy
