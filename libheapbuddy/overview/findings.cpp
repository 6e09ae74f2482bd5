#include "libheapbuddy/overview/findings.h"

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/heap/dump_files.h"
#include "libheapbuddy/heap/heap_report.h"

namespace heapbuddy {

Findings findings_of(const Profile& profile, const LiveHistory& history,
                     const ProgressCallback& report_progress) {
  Findings findings;
  findings.leaks = find_leaks(profile, history);
  add_holders(profile, findings.leaks, std::nullopt, report_progress);
  try {
    if (const std::optional<HeapGraph> graph = load_heap(profile, std::nullopt, report_progress)) {
      findings.dominator_tree = holder_tree(*graph, find_dominators(*graph, report_progress));
      findings.dump = describe_dump(*graph);
      findings.dump_notes = start_heap_report(*graph).notes;
    }
  } catch (const Error& error) {
    findings.dump_notes = {std::string("The heap dump was left out: ") + error.what() + "."};
  }
  return findings;
}

}  // namespace heapbuddy
