#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/overview/findings.h"

// A whole run in one value of bounded size: the data of the HTML report. Its shape is declared in
// analyzer/html/data.d.ts.
namespace heapbuddy {

// What may go into an overview. The usual limits come to about 9 MB of JSON at most, unless names
// are very long.
struct OverviewLimits {
  size_t site_bytes = 6'000'000;
  size_t types = 3000;
  size_t timeline_points = 1500;
  size_t snapshots = 100;
  size_t collections = 1000;
  size_t suspects = 20;
  size_t holder_depth = HolderTreeLimits{}.depth;

  OverviewLimits halved() const;
};

// A part of an overview, and a sentence for each thing that its limits left out.
struct OverviewPart {
  Value::Object members;
  std::vector<std::string> omissions;
};

// Reads the profile's log a few more times. Throws an Error for a file without contexts.
Value overview_of(const Profile& profile, const Findings& findings, const OverviewLimits& limits,
                  const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
