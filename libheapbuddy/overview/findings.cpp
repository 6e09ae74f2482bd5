#include "libheapbuddy/overview/findings.h"

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/heap/dump_files.h"
#include "libheapbuddy/heap/heap_report.h"

namespace heapbuddy {
namespace {

void add_dominator_tree(Findings& findings, const Profile& profile,
                        const ProgressCallback& report_progress) {
  const std::optional<HeapGraph> graph = load_heap(profile, std::nullopt, report_progress);
  if (!graph) return;
  findings.dominator_tree = holder_tree(*graph, find_dominators(*graph, report_progress));
  findings.dump = describe_dump(*graph);
  findings.dump_notes = start_heap_report(*graph).notes;
}

}  // namespace

Findings findings_of(const Profile& profile, const LiveHistory& history,
                     const ProgressCallback& report_progress) {
  Findings findings;
  findings.leaks = find_leaks(profile, history);
  std::vector<std::vector<ContextId>> suspects;
  for (const LeakSuspect& suspect : findings.leaks.suspects) suspects.push_back(suspect.contexts);
  try {
    add_dominator_tree(findings, profile, report_progress);
    if (!suspects.empty()) {
      findings.holders = find_holders(profile, std::nullopt, suspects, report_progress);
    }
  } catch (const Error& error) {
    findings.dump_notes = {std::string("The heap dump was left out: ") + error.what() + "."};
  }
  return findings;
}

}  // namespace heapbuddy
