#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/holder_tree.h"
#include "libheapbuddy/analysis/heap/test_usage.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// The costly results behind the page's data, which do not depend on its limits.
struct PageAnalysis {
  Charging charging;
  Diagnosis diagnosis;
  std::optional<Profile> native;  // the same run, with the native heap
  Value::List promoting_sites;
  std::optional<LastAllocations> last_allocations;  // only for the log of a test runner
  // The rest is from the dump that shows the causes, or else the latest, and empty without one.
  std::optional<HolderNode> dominator_tree;
  std::optional<Report> waste;
  std::string dump;                         // which one it is
  std::optional<uint64_t> dump_number = 0;  // in the log, if there is one
  std::vector<std::string> dump_notes;
};

// A dump that cannot be read is a note, not an error: the log is still worth showing.
PageAnalysis analyze_for_page(const Profile& profile, const LiveHistory& history,
                              const Charging& charging,
                              const ProgressCallback& report_progress = {});

// For a dump without a log. It has no diagnosis.
PageAnalysis analyze_for_page(const HeapGraph& graph, const Charging& charging,
                              const ProgressCallback& report_progress = {});

}  // namespace heapbuddy
