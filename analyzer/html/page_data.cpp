#include "analyzer/html/page_data.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/html/holders.h"
#include "analyzer/html/overview.h"
#include "analyzer/html/sections.h"
#include "analyzer/html/site_columns.h"
#include "analyzer/html/timeline.h"
#include "analyzer/outline/causes.h"
#include "analyzer/outline/churn.h"
#include "analyzer/outline/memory.h"
#include "analyzer/outline/pauses.h"
#include "analyzer/outline/tests.h"
#include "analyzer/outline/waste.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/collection_costs.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/heap/tests.h"
#include "libheapbuddy/report/leaks/dump_leaks.h"
#include "libheapbuddy/report/leaks/leaks.h"
#include "libheapbuddy/report/run/allocations.h"
#include "libheapbuddy/report/run/churn.h"
#include "libheapbuddy/report/run/gcstats.h"
#include "libheapbuddy/report/run/memory.h"

namespace heapbuddy {
namespace {

// The sections of a page. Most reports repeat the run's caveats, and the page gives each once.
class Sections {
 public:
  Sections(std::string file, Value overview)
      : file_(std::move(file)), members_{{"overview", std::move(overview)}} {}

  void add(const char* key, PageSection section) {
    std::erase_if(section.notes, [&](auto& note) { return std::ranges::count(said_, note) != 0; });
    said_.insert(said_.end(), section.notes.begin(), section.notes.end());
    members_.push_back({key, section_value(std::move(section), file_)});
  }

  // Where the log lacks what a command needs, its section says so in the command's words.
  void add(const char* key, const char* command, const std::function<Report()>& make_report,
           Outline (*outline_of)(const Report&)) {
    try {
      const Report report = make_report();
      add(key, outlined_section(command, outline_of(report), report.notes));
    } catch (const Error& error) {
      add(key, {command, {{{error.what()}}}});
    }
  }

  Value take() { return std::move(members_); }

 private:
  std::string file_;
  Value::Object members_;
  std::vector<std::string> said_;
};

PageSection verdict_section(const Report& leaks) {
  const Value diagnosis(leaks.fields);
  PageSection section = outlined_section("leaks", diagnosis_outline(diagnosis), leaks.notes);
  section.members = {{"headline", diagnosis["headline"]},
                     {"is_leak", diagnosis["verdict"].text() == "leak"}};
  return section;
}

PageSection types_section(const Profile& profile, size_t max) {
  const Report report = types_report(profile, {max, "", ""});
  Value::List rows;
  for (size_t index = 0; index < report.table->size; ++index) {
    const Value row = report.table->row(index);
    Value::Object members = type_names(row["type"].text());
    for (const char* key : {"allocated_objects", "allocated_bytes", "allocated_age", "live_objects",
                            "live_bytes", "backtraces"}) {
      members.push_back({key, row[key]});
    }
    rows.emplace_back(std::move(members));
  }
  Outline outline = {
      {{report.heading + (profile.has_ages() ? " Age is in collections survived." : "")}}};
  add_omission(outline, *report.table,
               profile.format.has_allocations ? "that allocated most" : "largest");
  return {"types", std::move(outline), {}, {{"rows", std::move(rows)}}};
}

// The longest of the program's own pauses, then the others. Where not all fit, those others get
// half the rows at most.
Table longest_collections(const Table& all, size_t max) {
  Value::List rows;
  size_t others = 0;
  for (size_t index = 0; index < all.size && rows.size() < max; ++index) {
    const Value row = all.row(index);
    if (!row["own"].truth() && ++others > max / 2 && all.size > max) continue;
    Value::Object members = row.object();
    std::ranges::find(members, "reason", &Value::Member::key)->value = reason_of(row);
    rows.emplace_back(std::move(members));
  }
  std::ranges::stable_partition(rows, [](const Value& row) { return row["own"].truth(); });
  std::vector<Column> columns = all.columns;
  std::erase_if(columns, [](const Column& column) {
    return column.key.starts_with(kPhasesKey) || column.key.starts_with("heap_");
  });
  columns.push_back({"live_bytes", "Live after", Unit::kBytes});
  Table table = make_table(std::move(columns), all.noun, std::move(rows), max, std::identity());
  table.skipped = all.size - table.size;
  return table;
}

// Where the time of all pauses went, under the titles that `gcstats` gives its columns.
Value::List phases_of(const Report& report) {
  const Value total = Value(report.fields)["total"];
  Value::List phases;
  for (const Column& column : report.table->columns) {
    const Value* time = cell_of(total, column);
    if ((column.key.starts_with(kPhasesKey) || column.key == "profiler_ms") && !time->is_null()) {
      phases.emplace_back(Value::Object{
          {"title", column.title}, {"time", format_cell(*time, column.unit)}, {"time_ms", *time}});
    }
  }
  return phases;
}

PageSection collections_section(const Report& report, size_t max, bool has_pauses) {
  PageSection section = outlined_section("gcstats", pauses_outline(report), report.notes);
  const Table table = longest_collections(*report.table, max);
  add_omission(section.outline, table, has_pauses ? "longest" : "first");
  const auto is_unranked = [](const Value& row, const Column& column) {
    return column.key == "pause_ms" && !row["own"].truth();
  };
  section.members = {{"phases", phases_of(report)}, {"table", table_value(table, is_unranked)}};
  return section;
}

void add_dump(Sections& sections, const PageAnalysis& analysis, const PageLimits& limits) {
  sections.add("holders", dump_holders(analysis, limits.holder_depth));
  if (!analysis.waste) return;
  sections.add(
      "waste", "waste", [&] { return *analysis.waste; }, waste_outline);
}

void add_without_dump(Sections& sections, const Profile& profile, const PageAnalysis& analysis,
                      const PageLimits& limits) {
  const Outline advice = {
      {{profile.format.is_mlpd
            ? fmt::format("The file has no heapshot. Record with {}.", kFullMlpdOptions)
        : analysis.dump_notes.empty()
            ? "This run has no heap dump. Record with 'heap-buddy run', or add dump=exit."
            : analysis.dump_notes.front()}}};
  sections.add("holders", profile.censuses.empty() ? PageSection{"retained --by tree", advice}
                                                   : census_holders(profile, limits.holder_depth));
  if (!profile.format.is_mlpd) sections.add("waste", {"waste", advice});
}

}  // namespace

PageLimits PageLimits::halved() const {
  return {site_bytes / 2, types / 2,       timeline_points / 2,   detailed_collections / 2,
          table_rows / 2, (cards + 1) / 2, (holder_depth + 1) / 2};
}

Value page_data_of(const DumpDiagnosis& dumps, const PageAnalysis& analysis,
                   const PageLimits& limits) {
  Sections sections(dumps.latest.path, overview_of(dumps.latest));
  sections.add("verdict",
               verdict_section(dump_leaks_report(dumps, analysis.charging, limits.cards)));
  add_dump(sections, analysis, limits);
  return sections.take();
}

Value page_data_of(const Profile& profile, const PageAnalysis& analysis, const PageLimits& limits,
                   const ProgressCallback& report_progress) {
  const Charging& charging = analysis.charging;
  Report pauses = gcstats_report(profile, {SIZE_MAX, "pause", ""});
  pauses.fields.push_back({"promoting_sites", analysis.promoting_sites});
  const std::vector<GraphPoint> graph = graph_points_of(profile, {.max = limits.timeline_points});

  Sections sections(profile.path, overview_of(profile, pauses));
  sections.add("verdict", verdict_section(leaks_report(profile, analysis.diagnosis, {}, charging,
                                                       limits.cards)));
  sections.add("timeline", timeline_of(profile, graph, limits, report_progress));
  sections.add(
      "memory", "memory", [&] { return memory_report(profile); }, memory_outline);
  sections.add("types", types_section(profile, limits.types));
  sections.add(
      "backtraces",
      site_columns_of(profile, collections_to_detail(profile, graph, limits.detailed_collections),
                      charging.own_code, limits, report_progress));
  if (analysis.native) {
    PageLimits native_limits = limits;
    native_limits.site_bytes /= 8;
    sections.add("native", site_columns_of(*analysis.native, {}, charging.own_code, native_limits,
                                           report_progress));
  }
  sections.add(
      "churn", "churn",
      [&] {
        return churn_report(profile, {limits.cards, "", ""}, charging);
      },
      churn_outline);
  sections.add("collections",
               collections_section(pauses, limits.table_rows, profile.format.has_pauses));
  if (const std::optional<LastAllocations>& last = analysis.last_allocations) {
    sections.add(
        "tests", "tests",
        [&] {
          return tests_report(profile, *last, {limits.table_rows, "", ""}, charging.own_code);
        },
        tests_outline);
  }
  if (analysis.dominator_tree) {
    add_dump(sections, analysis, limits);
  } else {
    add_without_dump(sections, profile, analysis, limits);
  }
  return sections.take();
}

}  // namespace heapbuddy
