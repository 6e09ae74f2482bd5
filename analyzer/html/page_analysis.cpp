#include "analyzer/html/page_analysis.h"

#include "libheapbuddy/report/heap/dump_fields.h"

#include "libheapbuddy/model/moments.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxHistories = 20;

}  // namespace

PageAnalysis analyze_for_page(const Profile& profile, const LiveHistory& history,
                              const ProgressCallback& report_progress) {
  PageAnalysis analysis;
  const auto add_tree = [&](const HeapGraph& graph, bool shows_causes) {
    if (!shows_causes) return;
    analysis.dominator_tree = holder_tree(graph, find_dominators(graph, report_progress));
    analysis.dump = describe_dump(graph);
    analysis.dump_notes = start_heap_report(graph).notes;
  };
  analysis.diagnosis =
      diagnose(profile, history, {.on_dump = add_tree, .report_progress = report_progress});
  const Diagnosis& diagnosis = analysis.diagnosis;
  if (!analysis.dominator_tree) analysis.dump_notes = diagnosis.notes;
  analysis.histories = histories_of(
      profile, diagnosis.causes.empty() ? diagnosis.unproven : diagnosis.causes, kMaxHistories);
  if (profile.resources.is_recorded) {
    analysis.native = load_profile(profile.path, {}, nullptr, report_progress, Heap::kNative);
  }
  return analysis;
}

}  // namespace heapbuddy
