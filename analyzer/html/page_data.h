#pragma once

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
  size_t table_rows = 1000;  // of collections, and of tests
  size_t cards = 20;         // of causes, and of garbage
  size_t holder_depth = HolderTreeLimits{}.depth;

  PageLimits halved() const;
};

// Reads the profile's log a few more times. Throws an Error for a file without contexts.
Value page_data_of(const Profile& profile, const PageAnalysis& analysis, const PageLimits& limits,
                   const ProgressCallback& report_progress = {});

// The smaller page of dumps without a log.
Value page_data_of(const DumpDiagnosis& dumps, const PageAnalysis& analysis,
                   const PageLimits& limits);

}  // namespace heapbuddy
