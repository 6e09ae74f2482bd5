#include "analyzer/html/page_data.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "analyzer/html/site_columns.h"
#include "analyzer/html/timeline.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/leaks/causes.h"
#include "libheapbuddy/report/leaks/dump_leaks.h"
#include "libheapbuddy/report/run/allocations.h"
#include "libheapbuddy/report/run/gcstats.h"
#include "libheapbuddy/report/run/memory.h"
#include "libheapbuddy/report/run/summary.h"

namespace heapbuddy {
namespace {

// As --json has it, and its heading. `kept` says which rows a limit spares: "the largest".
PageSection part_of(const Report& report, const char* kept = "") {
  PageSection part = {report.fields, {}};
  append(part.members, {{"heading", report.heading},
                        {"notes", Value::List(report.notes.begin(), report.notes.end())}});
  if (!report.table) return part;
  const Table& table = *report.table;
  Value::List rows;
  for (size_t index = 0; index < table.size; ++index) rows.push_back(table.row(index));
  part.members.push_back({"rows", std::move(rows)});
  part.members.push_back({"skipped", table.skipped});
  if (table.skipped > 0) {
    part.omissions.push_back(fmt::format("Of {}, the {} {} are listed.",
                                         count_of(table.size + table.skipped, table.noun),
                                         format_count(table.size), kept));
  }
  return part;
}

// The longest pauses. Where not all fit, those that the profiler forced get half the rows at most,
// so that they cannot crowd out the program's own.
Report longest_collections(const Profile& profile, size_t max) {
  Report report = gcstats_report(profile, {SIZE_MAX, "pause", ""});
  if (!report.table || report.table->size <= max) return report;
  Table& table = *report.table;
  Value::List rows;
  size_t forced = 0;
  for (size_t index = 0; index < table.size && rows.size() < max; ++index) {
    Value row = table.row(index);
    if (!row["forced"].truth() || ++forced <= max / 2) rows.push_back(std::move(row));
  }
  table.skipped = table.size - rows.size();
  table.size = rows.size();
  table.row = [rows = std::move(rows)](size_t index) { return rows[index]; };
  return report;
}

// Sets `is_cut` if something lies deeper than `depth`.
Value holder_value(const HolderNode& node, size_t depth, bool& is_cut) {
  Value::List children;
  if (depth > 0) {
    for (const HolderNode& child : node.children) {
      children.push_back(holder_value(child, depth - 1, is_cut));
    }
  } else if (node.retained_bytes > node.shallow_bytes && !node.type.empty()) {
    is_cut = true;
  }
  return Value::Object{{"type", readable_type(node.type)},
                       {"root", node.root},
                       {"objects", node.objects},
                       {"shallow_bytes", node.shallow_bytes},
                       {"retained_bytes", node.retained_bytes},
                       {"largest_id", node.type.empty() ? Value() : Value(node.largest)},
                       {"largest_retained_bytes", node.largest_retained_bytes},
                       {"children", std::move(children)}};
}

PageSection leaks_part(const Profile& profile, const PageAnalysis& analysis,
                       const PageLimits& limits) {
  Diagnosis diagnosis = analysis.diagnosis;
  // The page shows no sites beneath a cause.
  for (auto* causes :
       {&diagnosis.causes, &diagnosis.unproven, &diagnosis.minor, &diagnosis.not_leaks}) {
    for (Cause& cause : *causes) {
      cause.sites.clear();
      cause.resource_sites.clear();
    }
  }
  if (diagnosis.working_set) diagnosis.working_set->sites.clear();
  PageSection part = {diagnosis_members(profile, diagnosis, analysis.charging, limits.causes), {}};
  part.members.push_back({"notes", Value::List(diagnosis.notes.begin(), diagnosis.notes.end())});
  if (diagnosis.causes.size() > limits.causes) {
    part.omissions.push_back(fmt::format("Of {}, the {} strongest are listed.",
                                         count_of(diagnosis.causes.size(), "cause"),
                                         limits.causes));
  }
  return part;
}

PageSection holders_part(const PageAnalysis& analysis, const PageLimits& limits) {
  bool is_cut = false;
  const auto& tree = analysis.dominator_tree;
  PageSection part;
  part.members = {{"dump", analysis.dump},
                  {"dump_number", analysis.dump_number},
                  {"notes", Value::List(analysis.dump_notes.begin(), analysis.dump_notes.end())},
                  {"tree", tree ? holder_value(*tree, limits.holder_depth, is_cut) : Value()}};
  if (is_cut) {
    part.omissions.push_back("It is cut after " + count_of(limits.holder_depth, "level") + ".");
  }
  return part;
}

void add_part(Value::Object& page_data, const char* key, PageSection part) {
  part.members.push_back({"omissions", Value::List(part.omissions.begin(), part.omissions.end())});
  page_data.push_back({key, std::move(part.members)});
}

}  // namespace

Value page_data_of(const DumpDiagnosis& dumps, const PageAnalysis& analysis,
                   const PageLimits& limits) {
  const HeapGraph& graph = dumps.latest;
  Value::Object page_data = {
      {"process", Value::Object{{"command_line", graph.process.command_line},
                                {"pid", graph.process.pid},
                                {"runtime_version", graph.process.runtime_version},
                                {"collector", graph.process.collector}}}};
  PageSection leaks =
      part_of(dump_leaks_report(dumps, analysis.charging, limits.causes), "strongest");
  add_part(page_data, "leaks", std::move(leaks));
  add_part(page_data, "holders", holders_part(analysis, limits));
  if (analysis.waste) add_part(page_data, "waste", part_of(*analysis.waste, "largest"));
  return page_data;
}

PageLimits PageLimits::halved() const {
  return {site_bytes / 2,  types / 2,        timeline_points / 2,   detailed_collections / 2,
          collections / 2, (causes + 1) / 2, (holder_depth + 1) / 2};
}

Value page_data_of(const Profile& profile, const PageAnalysis& analysis, const PageLimits& limits,
                   const ProgressCallback& report_progress) {
  Value::Object page_data = {{"end_moment", describe_moment(profile)}};
  const auto add = [&](const char* key, PageSection part) {
    add_part(page_data, key, std::move(part));
  };
  const std::vector<GraphPoint> graph = graph_points_of(profile, {.max = limits.timeline_points});

  add("summary", part_of(summary_report(profile)));
  add("leaks", leaks_part(profile, analysis, limits));
  add("types", part_of(types_report(profile, {limits.types, "total", ""}), "that allocated most"));
  add("collections", part_of(longest_collections(profile, limits.collections),
                             profile.format.has_pauses ? "longest" : "first"));
  add("timeline", timeline_of(profile, graph, limits, report_progress));
  add("sites",
      site_columns_of(profile, collections_to_detail(profile, graph, limits.detailed_collections),
                      analysis.charging.own_code, limits, report_progress));
  page_data.push_back({"memory_parts", memory_rows(profile)});
  if (analysis.native) {
    PageLimits native_limits = limits;
    native_limits.site_bytes /= 8;
    add("native_sites", site_columns_of(*analysis.native, {}, analysis.charging.own_code,
                                        native_limits, report_progress));
  }
  add("holders", holders_part(analysis, limits));
  if (analysis.waste) add("waste", part_of(*analysis.waste, "largest"));
  return page_data;
}

}  // namespace heapbuddy
