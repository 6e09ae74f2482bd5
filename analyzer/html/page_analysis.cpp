#include "analyzer/html/page_analysis.h"

#include <fmt/format.h>

#include "analyzer/html/own_assemblies.h"
#include "libheapbuddy/analysis/run/promotions.h"
#include "libheapbuddy/analysis/run/test_stacks.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/heap/waste.h"
#include "libheapbuddy/report/run/pause_advice.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxWasteRows = 50;

void add_dump(const HeapGraph& graph, PageAnalysis& analysis,
              const ProgressCallback& report_progress) {
  analysis.dominator_tree = holder_tree(graph, find_dominators(graph, report_progress));
  Charging to_own = analysis.charging;
  to_own.own_code = own_assemblies(graph.symbols, analysis.charging.own_code);
  if (!graph.is_heapshot()) {
    analysis.waste = waste_report(graph, {kMaxWasteRows, "", ""}, to_own, Examples::kIdOnly);
  }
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
  analysis.diagnosis =
      diagnose(profile, history, {.charging = charging, .report_progress = report_progress});
  try {
    // The dump that shows the strongest cause may be an earlier one.
    const std::optional<uint64_t> number = analysis.diagnosis.dump;
    const bool is_latest =
        !profile.stopped_after && (!number || number == profile.dumps.back().number);
    const std::optional<HeapGraph> graph =
        is_latest || number ? load_heap(profile, is_latest ? std::nullopt : number, report_progress)
                            : std::nullopt;
    if (graph) add_dump(*graph, analysis, report_progress);
  } catch (const Error& error) {
    analysis.dump_notes = {fmt::format("The heap dump was left out: {}.", error.what())};
  }
  if (!profile.collections.empty()) {
    PromotionTally promotions;
    ProfileReader(profile.file, &promotions).read(profile.collections.back().number);
    analysis.promoting_sites =
        promoting_sites(profile.symbols, promotions.sites(profile.symbols, charging), charging);
  }
  if (!TestStacks(profile.symbols).runners.empty()) {
    ProfileReader(profile.file, &analysis.last_allocations.emplace()).read();
  }
  if (profile.resources.is_recorded) {
    analysis.native = load_profile(profile.file, {}, nullptr, report_progress, Heap::kNative);
  }
  return analysis;
}

}  // namespace heapbuddy
