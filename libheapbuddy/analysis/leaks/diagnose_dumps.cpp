#include "libheapbuddy/analysis/leaks/diagnose_dumps.h"

#include <algorithm>
#include <functional>
#include <optional>
#include <utility>

#include "libheapbuddy/analysis/leaks/holder_growth.h"
#include "libheapbuddy/analysis/leaks/matching.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/dump_files.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

// Growth of this much that no holder explains is spread over many, and leaves the verdict open.
constexpr uint64_t kMinSpreadBytes = 512 << 10;

std::optional<ProcessGrowth> growth_outside_heap(const DumpEnd& first, const DumpEnd& last) {
  if (first.rss_bytes.value_or(0) == 0) return std::nullopt;
  ProcessGrowth growth;
  growth.rss_bytes = excess(last.rss_bytes.value_or(0), first.rss_bytes.value_or(0));
  growth.heap_bytes = excess(last.heap_bytes.value_or(0), first.heap_bytes.value_or(0));
  growth.outside_bytes = excess(growth.rss_bytes, growth.heap_bytes);
  return growth.is_mostly_outside() ? std::optional(growth) : std::nullopt;
}

void judge(std::vector<Cause> found, const std::string& match, DumpDiagnosis& result) {
  Diagnosis& diagnosis = result.diagnosis;
  std::ranges::stable_sort(found, std::greater(), &Cause::growth_bytes);
  uint64_t explained_bytes = 0;
  for (Cause& cause : found) {
    const Trend trend = cause.finding.trend;
    explained_bytes += trend == Trend::kStopped ? cause.live_bytes : cause.growth_bytes;
    (trend == Trend::kGrowing   ? diagnosis.causes
     : trend == Trend::kUnclear ? diagnosis.unproven
                                : diagnosis.not_leaks)
        .push_back(std::move(cause));
  }
  keep_matches(result.profile.symbols, match, diagnosis);
  diagnosis.outside_heap = growth_outside_heap(result.first, result.latest.end);
  if (!diagnosis.causes.empty()) {
    diagnosis.verdict = LeakVerdict::kLeak;
  } else if (diagnosis.match && !diagnosis.match->is_found) {
    diagnosis.obstacle = Obstacle::kNothingMatches;
  } else if (diagnosis.outside_heap) {
    diagnosis.obstacle = Obstacle::kOutsideHeap;
  } else if (!diagnosis.unproven.empty() || excess(result.latest.total_bytes, result.first_bytes) >=
                                                explained_bytes + kMinSpreadBytes) {
    diagnosis.obstacle = Obstacle::kUnclear;
  } else {
    diagnosis.verdict = LeakVerdict::kNone;
  }
}

}  // namespace

DumpDiagnosis diagnose_dumps(const std::vector<std::string>& paths,
                             const DiagnosisOptions& options) {
  DumpDiagnosis result;
  HeapGraph& graph = result.latest;
  HolderGrowth growth;
  std::optional<HolderFields> fields;
  uint64_t first_number = 0;
  const auto count = static_cast<double>(paths.size());
  for (const std::string& path : in_order_of_taking(paths)) {
    const auto done = static_cast<double>(result.dump_count);
    // Only one dump is in memory at a time.
    fields.reset();
    graph = {};
    graph = load_graph(path, portion_of(options.report_progress, done / count, (done + 1) / count));
    if (result.dump_count++ == 0) {
      result.first = graph.end;
      result.first_bytes = graph.total_bytes;
      first_number = graph.header.number;
    }
    if (paths.size() > 1) growth.add(graph, fields.emplace(graph, options.charging.own_code));
  }
  result.has_collected =
      excess(graph.end.collection, result.first.collection) > graph.header.number - first_number;
  result.profile.path = graph.path;
  result.profile.symbols = graph.symbols;
  result.diagnosis.gc = graph.end.collection;
  result.diagnosis.dump = graph.header.number;
  if (fields) {
    judge(describe_structures(result.profile, graph, *fields, growth.growing_structures()),
          options.match, result);
  }
  return result;
}

}  // namespace heapbuddy
