#include "libheapbuddy/report/heap/retained.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <memory>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/analysis/heap/retained_sizes.h"
#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"

namespace heapbuddy {
namespace {

void sort_rows(std::vector<RetainedSize>& rows, const HeapGraph& graph,
               const Selection& selection) {
  sort_retained(rows, selection,
                [&](ClassId type) -> std::string_view { return graph.classes[type].name; });
}

std::vector<bool> matching_types(const HeapGraph& graph, const Selection& selection) {
  const TextSearch search(selection.match);
  std::vector<bool> matches;
  for (const HeapClass& one : graph.classes) matches.push_back(search.is_in(one.name));
  return matches;
}

Value::Object size_members(const HeapGraph& graph, const RetainedSize& row) {
  return retained_members(graph.classes[row.type].name, row.objects, row.shallow_bytes,
                          row.retained_bytes, graph.total_bytes);
}

Report start(const HeapGraph& graph, const Dominators& dominators, const char* subject) {
  Report report = start_heap_report(graph);
  const uint64_t stray_objects = dominators.nodes.size() - dominators.first_without_path;
  uint64_t stray_bytes = 0;
  for (size_t at = dominators.first_without_path; at < dominators.nodes.size(); ++at) {
    stray_bytes += graph.objects[dominators.nodes[at].object].bytes();
  }
  append(report.fields, {{"no_path_objects", stray_objects}, {"no_path_bytes", stray_bytes}});
  report.heading = fmt::format("{} in {}: {}, {}.", subject, describe_dump(graph),
                               count_of(graph.size(), "object"), format_bytes(graph.total_bytes));
  if (stray_objects > 0) {
    report.heading += fmt::format(" No path from a root leads to {} of them ({}).",
                                  format_count(stray_objects), format_bytes(stray_bytes));
  }
  return report;
}

void add_tree_rows(Value::List& rows, const HeapGraph& graph, const HolderNode& parent,
                   size_t depth) {
  for (const HolderNode& node : parent.children) {
    Value::Object members =
        retained_members(node.type.empty() ? "(smaller)" : node.type, node.objects,
                         node.shallow_bytes, node.retained_bytes, graph.total_bytes);
    append(members, {{"depth", depth}, {"root", unless_empty(node.root)}});
    rows.emplace_back(std::move(members));
    add_tree_rows(rows, graph, node, depth + 1);
  }
}

}  // namespace

void sort_retained(std::vector<RetainedSize>& rows, const Selection& selection,
                   const std::function<std::string_view(uint32_t type)>& name_of_type) {
  const std::string key = ascii_lower(selection.sort);
  uint64_t RetainedSize::*measure = nullptr;
  if (key.empty() || key == "retained" || key == "retained_bytes") {
    measure = &RetainedSize::retained_bytes;
  } else if (key == "shallow" || key == "shallow_bytes") {
    measure = &RetainedSize::shallow_bytes;
  } else if (key == "count" || key == "objects") {
    measure = &RetainedSize::objects;
  } else if (key != "name" && key != "type") {
    throw Error(fmt::format("--sort: '{}' is not one of {}", selection.sort, kRetainedSortKeys));
  }
  const auto shown = static_cast<ptrdiff_t>(std::min(selection.limit, rows.size()));
  std::partial_sort(rows.begin(), rows.begin() + shown, rows.end(), [&](auto& one, auto& other) {
    if (measure != nullptr && one.*measure != other.*measure) return one.*measure > other.*measure;
    if (one.type == other.type) return one.first_object < other.first_object;
    return name_of_type(one.type) < name_of_type(other.type);
  });
}

Value::Object retained_members(const std::string& type, uint64_t objects, uint64_t shallow_bytes,
                               uint64_t retained_bytes, uint64_t heap_bytes) {
  return typed(type,
               {{"objects", objects},
                {"shallow_bytes", shallow_bytes},
                {"retained_bytes", retained_bytes},
                {"retained_percent", 100 * static_cast<double>(retained_bytes) /
                                         static_cast<double>(std::max<uint64_t>(heap_bytes, 1))}});
}

std::vector<Column> retained_columns(const std::vector<Column>& more) {
  std::vector<Column> columns{{"type", "Type", Unit::kText},
                              {"objects", "#", Unit::kCount},
                              {"shallow_bytes", "Shallow", Unit::kBytes},
                              {"retained_bytes", "Retained", Unit::kBytes},
                              {"retained_percent", "Share", Unit::kPercent, 1}};
  columns.insert(columns.end(), more.begin(), more.end());
  return columns;
}

std::vector<Column> retained_object_columns() {
  std::vector<Column> columns =
      retained_columns({{"held_by", "", Unit::kText}, {"frames", "", Unit::kFrames}});
  columns[1].title.clear();
  return columns;
}

std::vector<Column> retained_tree_columns() {
  return retained_columns({{"depth", "", Unit::kPlain}, {"root", "", Unit::kText}});
}

Report retained_by_type(const HeapGraph& graph, const Dominators& dominators,
                        const Selection& selection) {
  std::vector<RetainedSize> rows = retained_of_types(graph, dominators);
  const std::vector<bool> matches = matching_types(graph, selection);
  std::erase_if(rows,
                [&](const RetainedSize& row) { return row.objects == 0 || !matches[row.type]; });
  sort_rows(rows, graph, selection);

  Report report = start(graph, dominators, "What each type keeps alive");
  report.table = make_table(retained_columns({}), "type", std::move(rows), selection.limit,
                            [&graph](const RetainedSize& row) { return size_members(graph, row); });
  return report;
}

Report retained_by_site(const HeapGraph& graph, const Dominators& dominators,
                        const Selection& selection, const Charging& charging) {
  std::vector<RetainedSize> rows = retained_of_sites(graph, dominators, charging);
  const HeapMatcher matcher(graph, selection.match);
  std::erase_if(rows, [&](const RetainedSize& row) {
    return !matcher.matches(graph.classes[row.type].name, row.stack);
  });
  sort_rows(rows, graph, selection);

  Report report = start(graph, dominators, "What each allocation site keeps alive");
  report.table = make_table(retained_columns({{"frames", "", Unit::kFrames}}), "site",
                            std::move(rows), selection.limit, [&graph](const RetainedSize& row) {
                              Value::Object members = size_members(graph, row);
                              append(members, site_members(graph, row.stack));
                              return members;
                            });
  return report;
}

Report retained_by_object(const HeapGraph& graph, const Dominators& dominators,
                          const Selection& selection) {
  const std::vector<bool> matches = matching_types(graph, selection);
  std::vector<RetainedSize> rows;
  size_t dropped = 0;
  for (uint32_t position = 1; position < dominators.nodes.size();) {
    const ClassId type = type_at(graph, dominators, position);
    if (!matches[type]) {
      ++position;
      continue;
    }
    rows.push_back({type, graph.stack_of(dominators.nodes[position].object)});
    rows.back().add(graph, dominators, position);
    position = dominators.nodes[position].end;
    // There may be as many rows as objects.
    if (rows.size() / 4 >= selection.limit) {
      sort_rows(rows, graph, selection);
      dropped += rows.size() - selection.limit;
      rows.resize(selection.limit);
    }
  }
  sort_rows(rows, graph, selection);

  Report report = start(graph, dominators, "The largest single holders");
  const auto paths = std::make_shared<RootPaths>(graph);
  report.table = make_table(
      retained_object_columns(), "object", std::move(rows), selection.limit,
      [&graph, paths](const RetainedSize& row) {
        Value::Object members = size_members(graph, row);
        members.push_back({"id", row.first_object});
        members.push_back({"held_by", paths->shapes().text_of(paths->shape_of(row.first_object))});
        append(members, site_members(graph, row.stack));
        return members;
      });
  report.table->skipped += dropped;
  return report;
}

Report retained_tree(const HeapGraph& graph, const Dominators& dominators, size_t limit,
                     const HolderTreeLimits& limits) {
  Value::List rows;
  add_tree_rows(rows, graph, holder_tree(graph, dominators, limits), 0);
  Report report = start(graph, dominators, "The dominator tree");
  report.table = make_table(retained_tree_columns(), "row", std::move(rows), limit,
                            [](const Value& row) { return row; });
  return report;
}

}  // namespace heapbuddy
