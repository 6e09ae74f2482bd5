#include "libheapbuddy/report/run/gcstats.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "libheapbuddy/analysis/run/collection_order.h"
#include "libheapbuddy/analysis/run/pause_tally.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/format/collection_costs.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run/pause_advice.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

constexpr size_t kLongestShown = 5;

Value::Object cost_members(const Profile& profile, const Collection& collection) {
  Value::Object members;
  Value::Object phases;
  Value::Object amounts;
  for_each_cost(
      [&](const Cost& cost, std::optional<uint64_t> figure) {
        const bool is_of_deaths = std::string_view(cost.key).starts_with("freed");
        const bool is_known = cost.is_time()
                                  ? profile.format.has_pauses
                                  : profile.format.has_contexts &&
                                        (!is_of_deaths || profile.has_deaths_at(collection));
        Value value;
        if (is_known && figure) {
          value = cost.is_time() ? Value(milliseconds_of_ns(*figure)) : Value(*figure);
        }
        Value::Object& group = cost.kind == Cost::Kind::kPhaseTime ? phases
                               : cost.is_time()                    ? members
                                                                   : amounts;
        group.push_back({cost.key, std::move(value)});
      },
      collection);
  members.push_back({kPhasesKey, std::move(phases)});
  append(members, std::move(amounts));
  return members;
}

Value::Object collection_members(const Profile& profile, const CollectionEntry& collection) {
  Value::Object row = {{"gc", collection.number},
                       {"time_ms", milliseconds_of_us(collection.time_us)},
                       {"kind", kind_value(profile, collection)},
                       {"concurrent", collection.concurrent},
                       {"reason", unless_empty(collection.reason)},
                       {"forced", is_forced_reason(collection.reason)},
                       {"own", is_own_pause(collection.reason)}};
  append(row, cost_members(profile, collection));
  append(row, {{"live_bytes",
                profile.has_live_at(collection) ? Value(collection.after.live_bytes) : Value()},
               {"heap_bytes", unless_zero(collection.after.heap_bytes)}});
  return row;
}

// By CollectionKind, and then of all.
using Tallies = std::array<PauseTally, 3>;

Value::List pauses_by_kind(Tallies& tallies) {
  constexpr std::array kNames = {"minor", "major", "all"};
  Value::List rows;
  for (size_t kind = 0; kind < tallies.size(); ++kind) {
    PauseTally& tally = tallies[kind];
    if (tally.count() == 0) continue;
    const auto percentile = [&](uint64_t percent) {
      const std::optional<uint64_t> pause_ns = tally.percentile_ns(percent);
      return pause_ns ? Value(milliseconds_of_ns(*pause_ns)) : Value();
    };
    rows.emplace_back(Value::Object{{"kind", kNames[kind]},
                                    {"count", tally.count()},
                                    {"total_ms", milliseconds_of_ns(tally.total().pause_ns)},
                                    {"own_count", tally.own_count()},
                                    {"own_total_ms", milliseconds_of_ns(tally.own_ns())},
                                    {"p50_ms", percentile(50)},
                                    {"p90_ms", percentile(90)},
                                    {"p99_ms", percentile(99)},
                                    {"max_ms", percentile(100)}});
  }
  return rows;
}

uint64_t pause_of(const Collection& collection) { return collection.pause_ns; }

CollectionMeasure measure_named(const std::string& key) {
  const std::string word = ascii_lower(key);
  if (word.empty() || word == "gc") return nullptr;
  if (word == "pause" || word == "pause_ms") return pause_of;
  if (word == "freed" || word == "freed_bytes") {
    return [](const Collection& one) { return one.freed_bytes; };
  }
  if (word == "promoted" || word == "promoted_bytes") {
    return [](const Collection& one) { return one.promoted_bytes.value_or(0); };
  }
  throw Error(fmt::format("--sort: '{}' is not one of {}", key, kCollectionSortKeys));
}

void add_notes(const Profile& profile, const PauseTally& all, const PauseDiagnosis& diagnosis,
               std::vector<std::string>& notes) {
  if (!profile.format.has_pauses) {
    notes.push_back(fmt::format("A {} holds no pause times.", profile.format.description));
    return;
  }
  if (!all.is_exact()) notes.emplace_back("Percentiles are estimates, within 6%.");
  if (diagnosis.latest_judged) {
    notes.push_back(
        fmt::format("The advice{} on the latest {}.",
                    profile.omitted.empty() ? " rests" : " and the promoting sites rest",
                    count_of(*diagnosis.latest_judged, "collection")));
  }
}

// The columns that say which collection it was, then those of the costs for which `is_wanted`.
std::vector<Column> columns_with(bool (*is_wanted)(const Cost& cost)) {
  std::vector<Column> columns = {{"gc", "GC", Unit::kPlain},
                                 {"time_ms", "Time", Unit::kMilliseconds},
                                 {"kind", "Kind", Unit::kText},
                                 {"concurrent", ""},
                                 {"reason", "Reason", Unit::kText}};
  const Collection any;
  for_each_cost(
      [&](const Cost& cost, const auto& /*figure*/) {
        if (!is_wanted(cost)) return;
        const std::string group =
            cost.kind == Cost::Kind::kPhaseTime ? std::string(kPhasesKey) + "." : "";
        const Unit unit = cost.is_time()                    ? Unit::kMilliseconds
                          : cost.kind == Cost::Kind::kBytes ? Unit::kBytes
                                                            : Unit::kCount;
        columns.push_back({group + cost.key, cost.title, unit});
      },
      any);
  return columns;
}

std::vector<Column> all_columns() {
  std::vector<Column> columns = columns_with([](const Cost& /*cost*/) { return true; });
  columns.insert(columns.end(), {{"live_bytes", ""}, {"heap_bytes", ""}, {"forced", ""}});
  return columns;
}

}  // namespace

Report gcstats_report(const Profile& profile, const Selection& selection) {
  require_collections(profile, "gcstats");
  Report report = start_report(profile);
  const CollectionMeasure measure = measure_named(selection.sort);
  const bool has_kinds = profile.format.has_kinds;
  const auto matches = [has_kinds, match = selection.match,
                        search = std::make_shared<TextSearch>(selection.match)](
                           CollectionKind kind, const std::string& reason) {
    return match.empty() || (has_kinds && search->is_in(name_of(kind))) || search->is_in(reason);
  };
  const auto start = [&profile, matches](CollectionMeasure order) {
    return std::make_unique<SortedCollectionCursor>(
        profile, [matches](const CollectionEntry& one) { return matches(one.kind, one.reason); },
        order);
  };

  Tallies tallies;
  PauseTally& all = tallies.back();
  LargestCollections longest(pause_of, kLongestShown);
  for (const auto cursor = start(nullptr); const CollectionEntry* const one = cursor->next();) {
    tallies[static_cast<size_t>(one->kind)].add(*one);
    all.add(*one);
    if (is_own_pause(one->reason)) longest.add(*one);
  }
  const size_t listed = all.count();
  for (const OmittedCollections& some : profile.omitted) {
    if (!matches(some.total.kind, some.reason)) continue;
    tallies[static_cast<size_t>(some.total.kind)].add(some);
    all.add(some);
  }
  Value::List longest_rows;
  for (const CollectionEntry& one : longest.take()) {
    longest_rows.emplace_back(collection_members(profile, one));
  }

  const uint64_t majors = tallies[static_cast<size_t>(CollectionKind::kMajor)].count();
  const bool has_pauses = profile.format.has_pauses;
  const uint64_t duration_us = profile.time_us - (profile.window ? profile.window->time_us : 0);
  const PauseDiagnosis diagnosis = diagnose_pauses(profile, duration_us);
  Collection total = all.total();
  total.deferred = profile.format.is_mlpd && profile.totals.deferred != 0;
  append(report.fields, {{"gcs", all.count()},
                         {"minor_gcs", has_kinds ? all.count() - majors : Value()},
                         {"major_gcs", has_kinds ? majors : Value()},
                         {"forced_gcs", all.forced()},
                         {"omitted_gcs", all.count() - listed},
                         {"duration_ms", milliseconds_of_us(duration_us)},
                         {"diagnosis", !has_pauses              ? Value()
                                       : profile.format.is_mlpd ? withheld_diagnosis()
                                                                : diagnosis_value(diagnosis)},
                         {"total", cost_members(profile, total)},
                         {"pauses", has_pauses ? Value(pauses_by_kind(tallies)) : Value()},
                         {"longest", has_pauses ? Value(std::move(longest_rows)) : Value()}});

  report.heading = fmt::format("{}{} in {}", count_of(all.count(), "collection"),
                               has_kinds ? " (" + format_count(majors) + " major)" : "",
                               format_milliseconds(milliseconds_of_us(duration_us)));
  if (has_pauses && all.count() != 0) {
    report.heading += fmt::format(" paused the program for {}, of which {} took {}",
                                  format_milliseconds(milliseconds_of_ns(all.total().pause_ns)),
                                  profile.format.is_mlpd ? "heapshots" : "the profiler",
                                  format_milliseconds(milliseconds_of_ns(all.total().profiler_ns)));
  }
  report.heading += ".";
  if (all.forced() != 0) {
    report.heading += fmt::format(" The profiler forced {}.", format_count(all.forced()));
  }
  if (listed < all.count()) {
    report.heading += fmt::format(" The log still has rows for {}.", format_count(listed));
  }
  add_notes(profile, all, diagnosis, report.notes);
  report.table = stream_table(
      all_columns(), "collection", listed, selection.limit,
      [start, measure] { return start(measure); },
      [&profile](const CollectionEntry& one) { return collection_members(profile, one); });
  return report;
}

Table longest_pauses(const Profile& profile, std::vector<const CollectionEntry*> collections,
                     size_t limit) {
  std::erase_if(collections, [](const CollectionEntry* one) { return !is_own_pause(one->reason); });
  std::ranges::stable_sort(collections, std::greater(), &Collection::pause_ns);
  return make_table(
      columns_with([](const Cost& cost) { return cost.kind == Cost::Kind::kTime; }), "collection",
      std::move(collections), limit,
      [&profile](const CollectionEntry* one) { return collection_members(profile, *one); });
}

}  // namespace heapbuddy
