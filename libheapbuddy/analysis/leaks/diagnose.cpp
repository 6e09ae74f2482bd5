#include "libheapbuddy/analysis/leaks/diagnose.h"

#include <algorithm>
#include <span>
#include <utility>

#include "libheapbuddy/analysis/leaks/causes/coverage.h"
#include "libheapbuddy/analysis/leaks/causes/doubts.h"
#include "libheapbuddy/analysis/leaks/causes/folding.h"
#include "libheapbuddy/analysis/leaks/causes/fragmentation.h"
#include "libheapbuddy/analysis/leaks/causes/growing_part.h"
#include "libheapbuddy/analysis/leaks/causes/managed_causes.h"
#include "libheapbuddy/analysis/leaks/causes/matching.h"
#include "libheapbuddy/analysis/leaks/causes/resource_causes.h"
#include "libheapbuddy/analysis/leaks/causes/verdict.h"
#include "libheapbuddy/analysis/leaks/series/censuses.h"
#include "libheapbuddy/analysis/leaks/series/merged_paths.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/dump_files.h"

namespace heapbuddy {
namespace {

bool has_kind(const std::vector<Cause>& causes, CauseKind kind) {
  return std::ranges::count(causes, kind, &Cause::kind) != 0;
}

void add_fragmentation(const Run& run, std::span<const IndexedCensus> censuses,
                       std::vector<Cause>& found) {
  for (Cause& cause : find_fragmentation(run, censuses)) {
    // What finalizers free in batches leaves holes too.
    if (cause.shape != Shape::kMallocHoles || !has_kind(found, CauseKind::kUndisposed)) {
      found.push_back(std::move(cause));
    }
  }
}

void conclude(const Symbols& symbols, const DiagnosisOptions& options, Diagnosis& diagnosis) {
  keep_matches(symbols, options.match, diagnosis);
  options.known.set_aside(diagnosis);
  give_verdict(diagnosis);
}

std::optional<ProcessGrowth> growth_outside_heap(const DumpEnd& first, const DumpEnd& last) {
  if (first.rss_bytes.value_or(0) == 0) return std::nullopt;
  ProcessGrowth growth;
  growth.rss_bytes = excess(last.rss_bytes.value_or(0), first.rss_bytes.value_or(0));
  growth.heap_bytes = excess(last.heap_bytes.value_or(0), first.heap_bytes.value_or(0));
  growth.outside_bytes = excess(growth.rss_bytes, growth.heap_bytes);
  return growth.is_mostly_outside() ? std::optional(growth) : std::nullopt;
}

}  // namespace

Diagnosis diagnose(const Profile& profile, const LiveHistory& history,
                   const DiagnosisOptions& options) {
  require_contexts(profile, "looking for leaks");
  require_known_assemblies(options.charging.own_code, profile.symbols);
  const Run run(profile, history, options.charging, Timeline(profile));
  Diagnosis diagnosis;
  const std::vector<IndexedCensus> censuses = censuses_of(
      profile, {options.dump, options.max_dump_bytes, options.report_progress}, diagnosis.notes);

  ManagedCauses managed = find_managed_causes(run, censuses);
  std::vector<Cause> found = std::move(managed.structures);
  diagnosis.examination = managed.latest;
  diagnosis.gap = find_gap(run, managed);
  diagnosis.growing_part = find_growing_part(run);
  if (!diagnosis.growing_part) diagnosis.growing_part = find_spread_growth(run, censuses, found);
  for (Cause& cause : found) {
    const auto dump = std::ranges::find(profile.dumps, cause.gc, &Dump::collection);
    if (dump != profile.dumps.end() && !cause.holders.empty()) cause.dump = dump->number;
    weigh_doubts(run, cause);
  }
  diagnosis.working_set = take_working_set(run, found);
  if (diagnosis.working_set) diagnosis.growing_part.reset();
  for (Cause& cause : find_resource_causes(run, censuses)) {
    weigh_doubts(run, cause);
    found.push_back(std::move(cause));
  }
  fold_consequences(run, found);
  add_fragmentation(run, censuses, found);
  // A managed structure that only waits for finalizers is their fault.
  for (Cause& cause : found) {
    if (cause.shape == Shape::kFinalizerQueue) cause.kind = CauseKind::kFinalizerBlocked;
  }
  if (diagnosis.gap == Obstacle::kMissedCollections) found.clear();
  // A block whose size stands still may be what is being filled.
  std::erase_if(found, [&](const Cause& cause) {
    return diagnosis.growing_part && !cause.grows() && cause.objects < kManyObjects &&
           cause.live_bytes >= diagnosis.growing_part->bytes;
  });

  const uint64_t process_bytes = peak_rss_of(profile);
  std::vector<Cause> unexamined = find_unexamined_causes(run, managed, found);
  sort_into(diagnosis, std::move(found), process_bytes);
  if (diagnosis.causes.empty() && !profile.impossible_usage) {
    sort_into(diagnosis, std::move(unexamined), process_bytes);
  }
  if (const std::optional<ProcessGrowth> growth = process_growth(profile);
      growth && growth->is_mostly_outside() && profile.resources.samples.empty()) {
    diagnosis.outside_heap = growth;
  }
  conclude(profile.symbols, options, diagnosis);
  if (!profile.dumps.empty()) diagnosis.dump = options.dump.value_or(profile.dumps.back().number);
  if (!diagnosis.causes.empty() && diagnosis.causes.front().dump) {
    diagnosis.dump = diagnosis.causes.front().dump;
  }
  return diagnosis;
}

DumpDiagnosis diagnose_dumps(const std::vector<std::string>& paths,
                             const DiagnosisOptions& options) {
  DumpDiagnosis result;
  HeapGraph& graph = result.latest;
  std::vector<Census> taken;
  uint64_t first_number = 0;
  const auto count = static_cast<double>(paths.size());
  for (const std::string& path : in_order_of_taking(paths)) {
    const auto done = static_cast<double>(result.dump_count);
    // Only one dump is in memory at a time.
    graph = {};
    graph = load_graph(path, portion_of(options.report_progress, done / count, (done + 1) / count));
    if (result.dump_count++ == 0) {
      result.first = graph.end;
      result.first_bytes = graph.total_bytes;
      first_number = graph.header.number;
    }
    if (paths.size() > 1) add_census_of(graph, 0, taken);
  }
  result.has_collected =
      excess(graph.end.collection, result.first.collection) > graph.header.number - first_number;
  result.profile.path = graph.path;
  result.profile.process = graph.process;
  result.profile.symbols = graph.symbols;
  Diagnosis& diagnosis = result.diagnosis;
  diagnosis.dump = graph.header.number;
  if (taken.empty()) return result;

  const std::vector<IndexedCensus> censuses = with_merged_paths(std::move(taken));
  const LiveHistory no_history;
  const Run run(result.profile, no_history, options.charging, Timeline::of_dumps());
  ManagedCauses managed = find_managed_causes(run, censuses);
  diagnosis.examination = managed.latest;
  diagnosis.growing_part = find_spread_growth(run, censuses, managed.structures);
  diagnosis.outside_heap = growth_outside_heap(result.first, graph.end);
  for (Cause& cause : managed.structures) {
    cause.dump = diagnosis.dump;
    weigh_doubts(run, cause);
  }
  std::erase_if(managed.structures, [](const Cause& cause) {
    return !cause.grows() && cause.growth.pattern == Pattern::kLevel;
  });
  fold_consequences(run, managed.structures);
  sort_into(diagnosis, std::move(managed.structures), graph.end.rss_bytes.value_or(0));
  conclude(result.profile.symbols, options, diagnosis);
  return result;
}

}  // namespace heapbuddy
