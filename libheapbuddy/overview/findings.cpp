#include "libheapbuddy/overview/findings.h"

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/heap/dump_files.h"
#include "libheapbuddy/heap/heap_report.h"

namespace heapbuddy {

Findings findings_of(const Profile& profile, const LiveHistory& history,
                     const ProgressCallback& report_progress) {
  Findings findings;
  findings.leaks = find_leaks(profile, history);
  const bool has_suspects = !findings.leaks.suspects.empty();
  try {
    if (const std::optional<HeapGraph> graph = load_heap(profile, std::nullopt, report_progress)) {
      if (has_suspects) add_holders(*graph, findings.leaks);
      findings.dominator_tree = holder_tree(*graph, find_dominators(*graph, report_progress));
      findings.dump = describe_dump(*graph);
      findings.dump_notes = start_heap_report(*graph).notes;
    }
  } catch (const Error& error) {
    if (has_suspects) note_unknown_holders(error, findings.leaks);
    findings.dump_notes = {std::string("The heap dump was left out: ") + error.what() + "."};
  }
  return findings;
}

}  // namespace heapbuddy
