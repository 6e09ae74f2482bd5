#include "analyzer/html/page_analysis.h"

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/heap/dump_fields.h"

namespace heapbuddy {

PageAnalysis analyze_for_page(const Profile& profile, const LiveHistory& history,
                              const ProgressCallback& report_progress) {
  PageAnalysis analysis;
  analysis.leaks = find_leaks(profile, history);
  const bool has_suspects = !analysis.leaks.suspects.empty();
  try {
    if (const std::optional<HeapGraph> graph = load_heap(profile, std::nullopt, report_progress)) {
      if (has_suspects) add_holders(*graph, analysis.leaks);
      analysis.dominator_tree = holder_tree(*graph, find_dominators(*graph, report_progress));
      analysis.dump = describe_dump(*graph);
      analysis.dump_notes = start_heap_report(*graph).notes;
    }
  } catch (const Error& error) {
    if (has_suspects) note_unknown_holders(error, analysis.leaks);
    analysis.dump_notes = {std::string("The heap dump was left out: ") + error.what() + "."};
  }
  return analysis;
}

}  // namespace heapbuddy
