#include "analyzer/html/page_analysis.h"

#include "analyzer/html/own_assemblies.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/heap/waste.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxHistories = 20;
constexpr size_t kMaxWasteRows = 50;

void add_dump(const HeapGraph& graph, PageAnalysis& analysis,
              const ProgressCallback& report_progress) {
  analysis.dominator_tree = holder_tree(graph, find_dominators(graph, report_progress));
  Charging to_own = analysis.charging;
  to_own.own_code = own_assemblies(graph.symbols, analysis.charging.own_code);
  analysis.waste = waste_report(graph, {kMaxWasteRows, "", ""}, to_own, Examples::kIdOnly);
  analysis.dump_number = graph.header.number;
  analysis.dump = describe_dump(graph);
  analysis.dump_notes = start_heap_report(graph).notes;
}

}  // namespace

PageAnalysis analyze_for_page(const HeapGraph& graph, const Charging& charging,
                              const ProgressCallback& report_progress) {
  PageAnalysis analysis;
  analysis.charging = charging;
  add_dump(graph, analysis, report_progress);
  analysis.dump_number.reset();
  return analysis;
}

PageAnalysis analyze_for_page(const Profile& profile, const LiveHistory& history,
                              const Charging& charging, const ProgressCallback& report_progress) {
  PageAnalysis analysis;
  analysis.charging = charging;
  const auto examine_dump = [&](const HeapGraph& graph, bool shows_causes) {
    if (shows_causes) add_dump(graph, analysis, report_progress);
  };
  analysis.diagnosis =
      diagnose(profile, history,
               {.charging = charging, .on_dump = examine_dump, .report_progress = report_progress});
  const Diagnosis& diagnosis = analysis.diagnosis;
  if (!analysis.dominator_tree) analysis.dump_notes = diagnosis.notes;
  analysis.histories = histories_of(
      profile, diagnosis.causes.empty() ? diagnosis.unproven : diagnosis.causes, kMaxHistories);
  if (profile.resources.is_recorded) {
    analysis.native = load_profile(profile.file, {}, nullptr, report_progress, Heap::kNative);
  }
  return analysis;
}

}  // namespace heapbuddy
