#pragma once

#include <string>
#include <vector>

#include "analyzer/html/page_analysis.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/report/value.h"

// A whole run in one value of bounded size: the data of the HTML report. Its shape is declared in
// analyzer/html/page/data.d.ts.
namespace heapbuddy {

// What may go into the page's data. The usual limits come to about 9 MB of JSON at most, unless
// names are very long.
struct PageLimits {
  size_t site_bytes = 6'000'000;
  size_t types = 3000;
  size_t timeline_points = 1500;
  size_t detailed_collections = 100;
  size_t collections = 1000;
  size_t causes = 20;
  size_t holder_depth = HolderTreeLimits{}.depth;

  PageLimits halved() const;
};

// A section of the page's data, and a sentence for each thing that its limits left out.
struct PageSection {
  Value::Object members;
  std::vector<std::string> omissions;
};

// Reads the profile's log a few more times. Throws an Error for a file without contexts.
Value page_data_of(const Profile& profile, const PageAnalysis& analysis, const PageLimits& limits,
                   const ProgressCallback& report_progress = {});

// The smaller page of dumps without a log.
Value page_data_of(const DumpDiagnosis& dumps, const PageAnalysis& analysis,
                   const PageLimits& limits);

}  // namespace heapbuddy
