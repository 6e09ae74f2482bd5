#include "libheapbuddy/report/run/gcstats.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/format/collection_costs.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run/pause_advice.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

using Collections = std::vector<const CollectionEntry*>;

constexpr size_t kLongestShown = 5;

Value::Object cost_members(const Profile& profile, const Collection& collection) {
  Value::Object members;
  Value::Object phases;
  Value::Object amounts;
  for_each_cost(
      [&](const Cost& cost, std::optional<uint64_t> figure) {
        const bool is_known =
            cost.is_time() ? profile.format.has_pauses : profile.format.has_contexts;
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
                       {"forced", is_forced_reason(collection.reason)}};
  append(row, cost_members(profile, collection));
  append(row, {{"live_bytes", collection.after.live_bytes},
               {"heap_bytes", unless_zero(collection.after.heap_bytes)}});
  return row;
}

Collection sum_of(const Collections& collections) {
  Collection sum;
  for (const Collection* one : collections) add_costs(sum, *one);
  return sum;
}

// Percentiles are by nearest rank, so each is a pause that really happened. They leave out the
// pauses that the profiler forced.
Value::List pauses_by_kind(const Collections& collections) {
  Value::List rows;
  for (const std::string_view kind : {"minor", "major", "all"}) {
    std::vector<uint64_t> pauses;
    uint64_t total = 0;
    size_t count = 0;
    for (const CollectionEntry* one : collections) {
      if (kind != "all" && kind != name_of(one->kind)) continue;
      if (!is_forced_reason(one->reason)) pauses.push_back(one->pause_ns);
      ++count;
      total += one->pause_ns;
    }
    if (count == 0) continue;
    std::sort(pauses.begin(), pauses.end());
    const auto percentile = [&](size_t percent) {
      return pauses.empty()
                 ? Value()
                 : Value(milliseconds_of_ns(pauses[(pauses.size() * percent + 99) / 100 - 1]));
    };
    rows.emplace_back(Value::Object{{"kind", kind},
                                    {"count", count},
                                    {"total_ms", milliseconds_of_ns(total)},
                                    {"p50_ms", percentile(50)},
                                    {"p90_ms", percentile(90)},
                                    {"p99_ms", percentile(99)},
                                    {"max_ms", percentile(100)}});
  }
  return rows;
}

void sort_collections(Collections& collections, const std::string& key) {
  const std::string word = ascii_lower(key);
  if (word.empty() || word == "gc") return;
  uint64_t (*measure)(const Collection&) = nullptr;
  if (word == "pause" || word == "pause_ms") {
    measure = [](const Collection& one) { return one.pause_ns; };
  } else if (word == "freed" || word == "freed_bytes") {
    measure = [](const Collection& one) { return one.freed_bytes; };
  } else if (word == "promoted" || word == "promoted_bytes") {
    measure = [](const Collection& one) { return one.promoted_bytes.value_or(0); };
  } else {
    throw Error(fmt::format("--sort: '{}' is not one of {}", key, kCollectionSortKeys));
  }
  std::stable_sort(collections.begin(), collections.end(),
                   [&](auto* one, auto* other) { return measure(*one) > measure(*other); });
}

Value::List longest_of(const Profile& profile, const Collections& collections) {
  const Table table = longest_pauses(profile, collections, kLongestShown);
  Value::List rows;
  for (size_t index = 0; index < table.size; ++index) rows.push_back(table.row(index));
  return rows;
}

Table table_of(const Profile& profile, std::vector<Column> columns, Collections collections,
               size_t limit) {
  return make_table(
      std::move(columns), "collection", std::move(collections), limit,
      [&profile](const CollectionEntry* one) { return collection_members(profile, *one); });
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
  Report report = start_report(profile);
  const TextSearch search(selection.match);
  const bool has_kinds = profile.format.has_kinds;
  Collections collections;
  for (const CollectionEntry& one : profile.collections) {
    if ((has_kinds && search.is_in(name_of(one.kind))) || search.is_in(one.reason)) {
      collections.push_back(&one);
    }
  }
  const auto majors =
      static_cast<size_t>(std::count_if(collections.begin(), collections.end(), [](auto* one) {
        return one->kind == CollectionKind::kMajor;
      }));
  const Collection sum = sum_of(collections);
  const bool has_pauses = profile.format.has_pauses;
  const uint64_t duration_us = profile.time_us - (profile.window ? profile.window->time_us : 0);
  const auto forced = static_cast<size_t>(
      std::ranges::count_if(collections, is_forced_reason, &CollectionEntry::reason));
  append(
      report.fields,
      {{"gcs", collections.size()},
       {"minor_gcs", has_kinds ? collections.size() - majors : Value()},
       {"major_gcs", has_kinds ? majors : Value()},
       {"forced_gcs", forced},
       {"duration_ms", milliseconds_of_us(duration_us)},
       {"diagnosis", has_pauses ? diagnosis_value(diagnose_pauses(profile, duration_us)) : Value()},
       {"total", cost_members(profile, sum)},
       {"pauses", has_pauses ? Value(pauses_by_kind(collections)) : Value()},
       {"longest", has_pauses ? Value(longest_of(profile, collections)) : Value()}});

  report.heading = fmt::format("{}{} in {}", count_of(collections.size(), "collection"),
                               has_kinds ? " (" + format_count(majors) + " major)" : "",
                               format_milliseconds(milliseconds_of_us(duration_us)));
  if (has_pauses && !collections.empty()) {
    report.heading += fmt::format(" paused the program for {}, of which the profiler took {}",
                                  format_milliseconds(milliseconds_of_ns(sum.pause_ns)),
                                  format_milliseconds(milliseconds_of_ns(sum.profiler_ns)));
  }
  report.heading += ".";
  if (forced != 0) {
    report.heading +=
        fmt::format(" The profiler forced {}, left out of the percentiles and the longest.",
                    format_count(forced));
  }
  if (!has_pauses) {
    report.notes.push_back(fmt::format("A {} holds no pause times.", profile.format.description));
  }
  sort_collections(collections, selection.sort);
  report.table = table_of(profile, all_columns(), std::move(collections), selection.limit);
  return report;
}

Table longest_pauses(const Profile& profile, Collections collections, size_t limit) {
  std::vector<Column> columns =
      columns_with([](const Cost& cost) { return cost.kind == Cost::Kind::kTime; });
  std::erase_if(collections,
                [](const CollectionEntry* one) { return is_forced_reason(one->reason); });
  sort_collections(collections, "pause");
  return table_of(profile, std::move(columns), std::move(collections), limit);
}

}  // namespace heapbuddy
