#include "libheapbuddy/report/heap/census_reports.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/census_paths.h"
#include "libheapbuddy/analysis/heap/object_choice.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/heap/retained.h"
#include "libheapbuddy/report/heap/why.h"

namespace heapbuddy {
namespace {

std::string describe_census(const Census& census) {
  return "the holder census at " + format_milliseconds(milliseconds_of_us(census.head.time_us));
}

Amount amount_without_path(const Census& census) {
  const std::vector<Amount> held = held_amounts(census);
  Amount amount;
  for (size_t index = 0; index < held.size(); ++index) {
    const CensusNode& node = census.nodes[index];
    if (!node.parent && node.field == kNoPathRoot) amount += held[index];
  }
  return amount;
}

Report start(const Profile& profile, const Census& census) {
  Amount listed;
  for (const CensusNode& node : census.nodes) listed += node.own;
  const uint64_t unlisted_bytes = excess(census.head.reachable.bytes, listed.bytes);
  Report report;
  report.fields = {{"dump", {}},
                   {"file", profile.path},
                   {"trigger", kCensusReason},
                   {"gc", census.head.collection},
                   {"time_ms", milliseconds_of_us(census.head.time_us)},
                   {"heap_objects", census.head.reachable.objects},
                   {"heap_bytes", census.head.reachable.bytes},
                   {"unlisted_bytes", unlisted_bytes},
                   {"sampled", profile.is_sampled()},
                   {"attached", false}};
  report.notes = notes_for_heap(profile);
  report.notes.push_back(fmt::format(
      "{}, so this is from the log's latest holder census. It leaves out {} on paths that each "
      "hold under {}.",
      profile.dumps.empty() ? "There is no heap dump" : "The run's heap dumps are missing",
      format_bytes(unlisted_bytes), format_bytes(census.head.unlisted_below_bytes)));
  if (profile.is_sampled()) {
    report.notes.emplace_back("The run was sampled, so only the counts by site are estimates.");
  }
  return report;
}

Report start_retained(const Profile& profile, const Census& census, const char* subject) {
  Report report = start(profile, census);
  const Amount stray = amount_without_path(census);
  append(report.fields, {{"no_path_objects", stray.objects}, {"no_path_bytes", stray.bytes}});
  report.notes.emplace_back(
      "Retained sizes are estimates, as a census knows less than a dump about shared objects.");
  report.heading = fmt::format("{} in {}: {}, {}.", subject, describe_census(census),
                               count_of(census.head.reachable.objects, "object"),
                               format_bytes(census.head.reachable.bytes));
  return report;
}

Value::Object members_of(const Census& census, const RetainedSize& row) {
  return retained_members(std::string(census.types[row.type].name), row.objects, row.shallow_bytes,
                          row.retained_bytes, census.head.reachable.bytes);
}

RetainedSize size_of(const Census& census, uint32_t node, uint64_t retained_bytes) {
  RetainedSize size{census.nodes[node].type};
  size.objects = census.nodes[node].own.objects;
  size.shallow_bytes = census.nodes[node].own.bytes;
  size.retained_bytes = retained_bytes;
  size.first_object = node;
  return size;
}

Table table_of(const Census& census, std::vector<RetainedSize> sizes, const Selection& selection,
               std::vector<Column> columns, const char* noun,
               const std::function<Value::Object(const RetainedSize&)>& more = {}) {
  sort_retained(sizes, selection, [&](uint32_t type) { return census.types[type].name; });
  Value::List rows;
  for (const RetainedSize& size : sizes) {
    Value::Object members = members_of(census, size);
    if (more && rows.size() < selection.limit) append(members, more(size));
    rows.emplace_back(std::move(members));
  }
  return make_table(std::move(columns), noun, std::move(rows), selection.limit, std::identity());
}

bool has_ancestor(const Census& census, uint32_t node, const auto& is_wanted) {
  for (auto above = census.nodes[node].parent; above; above = census.nodes[*above].parent) {
    if (is_wanted(static_cast<uint32_t>(*above))) return true;
  }
  return false;
}

// `stacks` maps each stack to the one that it is charged to.
void count_sites_of(const Profile& profile, const Census& census, uint32_t node,
                    std::span<const StackId> stacks, std::map<StackId, uint64_t>& sites) {
  for (const CensusOrigin& origin :
       std::ranges::equal_range(census.origins, node, {}, &CensusOrigin::node)) {
    if (!origin.context) continue;
    sites[stacks[profile.symbols.context(*origin.context).stack]] += origin.amount.objects;
  }
}

// The commonest first. Without any, one that is not recorded.
std::vector<std::pair<StackId, uint64_t>> ranked(const std::map<StackId, uint64_t>& sites,
                                                 uint64_t objects) {
  std::vector<std::pair<StackId, uint64_t>> list(sites.begin(), sites.end());
  std::ranges::stable_sort(list, std::greater(), [](const auto& site) { return site.second; });
  if (list.empty()) list.emplace_back(kNoSite, objects);
  return list;
}

}  // namespace

Report census_retained_by_type(const Profile& profile, const Selection& selection) {
  const Census census = profile.unpack(profile.censuses.back());
  const std::vector<uint64_t> retained = estimate_retained(census);
  const TextSearch search(selection.match);
  std::vector<RetainedSize> sizes(census.types.size());
  for (uint32_t index = 0; index < census.nodes.size(); ++index) {
    const CensusNode& node = census.nodes[index];
    RetainedSize& size = sizes[node.type];
    size.type = node.type;
    size.objects += node.own.objects;
    size.shallow_bytes += node.own.bytes;
    const auto has_type = [&](uint32_t above) { return census.nodes[above].type == node.type; };
    if (!has_ancestor(census, index, has_type)) size.retained_bytes += retained[index];
    size.retained_bytes = std::max(size.retained_bytes, size.shallow_bytes);
  }
  std::erase_if(sizes, [&](const RetainedSize& size) {
    return size.objects == 0 || !search.is_in(std::string(census.types[size.type].name));
  });
  Report report = start_retained(profile, census, "What each type keeps alive");
  report.table = table_of(census, std::move(sizes), selection, retained_columns({}), "type");
  return report;
}

Report census_retained_by_object(const Profile& profile, const Selection& selection) {
  const Census census = profile.unpack(profile.censuses.back());
  const std::vector<uint64_t> retained = estimate_retained(census);
  const CensusPaths paths(census);
  const std::vector<StackId> stacks = charged_stacks(profile.symbols, {});
  const TextSearch search(selection.match);
  const auto is_single = [&](uint32_t node) {
    return census.nodes[node].own.objects == 1 &&
           search.is_in(std::string(census.type_of(node).name));
  };
  std::vector<RetainedSize> sizes;
  for (uint32_t node = 0; node < census.nodes.size(); ++node) {
    if (is_single(node) && !has_ancestor(census, node, is_single)) {
      sizes.push_back(size_of(census, node, retained[node]));
    }
  }
  Report report = start_retained(profile, census, "The largest single holders");
  report.table =
      table_of(census, std::move(sizes), selection, retained_object_columns(), "object",
               [&](const RetainedSize& size) {
                 std::map<StackId, uint64_t> sites;
                 count_sites_of(profile, census, size.first_object, stacks, sites);
                 Value::Object members{{"id", {}}, {"held_by", paths.text_of(size.first_object)}};
                 append(members, site_members(profile.symbols, ranked(sites, 1)[0].first));
                 return members;
               });
  return report;
}

Report census_tree(const Profile& profile, size_t limit) {
  const Census census = profile.unpack(profile.censuses.back());
  const std::vector<uint64_t> retained = estimate_retained(census);
  const HolderTreeLimits limits;
  // The roots are the last entry.
  std::vector<std::vector<uint32_t>> children(census.nodes.size() + 1);
  for (uint32_t node = 0; node < census.nodes.size(); ++node) {
    if (share_of(retained[node], census.head.reachable.bytes) < limits.min_share) continue;
    // What several holders share is retained by none of them, and stands beside the roots.
    const std::optional<uint64_t> parent = census.nodes[node].parent;
    children[parent && retained[*parent] > retained[node] ? *parent : census.nodes.size()]
        .push_back(node);
  }
  Value::List rows;
  const std::function<void(size_t, size_t)> add_rows = [&](size_t parent, size_t depth) {
    std::ranges::stable_sort(children[parent], std::greater(),
                             [&](uint32_t node) { return retained[node]; });
    for (const uint32_t node : children[parent]) {
      Value::Object members = members_of(census, size_of(census, node, retained[node]));
      const std::string root =
          census.nodes[node].parent ? "shared by several holders" : root_text(census, node);
      append(members, {{"depth", depth}, {"root", depth == 0 ? root : Value()}});
      rows.emplace_back(std::move(members));
      if (depth + 1 < limits.depth) add_rows(node, depth + 1);
    }
  };
  add_rows(census.nodes.size(), 0);
  Report report = start_retained(profile, census, "The larger paths");
  report.table =
      make_table(retained_tree_columns(), "row", std::move(rows), limit, std::identity());
  return report;
}

Report census_why_report(const Profile& profile, const std::string& type, size_t limit,
                         const Charging& charging) {
  if (is_object_id(type)) {
    throw Error(profile.path + ": only a heap dump has single objects, and this log has none");
  }
  const Census census = profile.unpack(profile.censuses.back());
  const CensusPaths paths(census);
  const std::vector<StackId> stacks = charged_stacks(profile.symbols, charging);
  std::vector<std::string> names(census.types.size());
  for (const CensusNode& node : census.nodes) names[node.type] = census.types[node.type].name;
  const std::vector<bool> is_chosen = types_named(names, profile.symbols, type);

  struct Group {
    uint32_t node = 0;
    Amount amount;
    std::map<StackId, uint64_t> sites;
  };
  std::map<std::pair<uint32_t, ShapeId>, Group> groups;
  Amount total;
  uint64_t stray_objects = 0;
  for (uint32_t index = 0; index < census.nodes.size(); ++index) {
    const CensusNode& node = census.nodes[index];
    if (!is_chosen[node.type]) continue;
    Group& group = groups[{node.type, paths.shape_of(index)}];
    group.node = index;
    group.amount += node.own;
    total += node.own;
    if (paths.shape_of(index) == ShapeTable::kNoPath) stray_objects += node.own.objects;
    count_sites_of(profile, census, index, stacks, group.sites);
  }
  Value::List rows;
  for (const auto& [key, group] : groups) {
    const std::optional<RootKind> kind = key.second != ShapeTable::kNoPath
                                             ? std::optional(census.nodes[group.node].root_kind)
                                             : std::nullopt;
    Value::List sites;
    for (const auto& [stack, objects] : ranked(group.sites, group.amount.objects)) {
      Value::Object site{{"objects", objects}};
      append(site, site_members(profile.symbols, stack));
      sites.emplace_back(std::move(site));
    }
    Value::Object members =
        path_members(names[key.first], group.amount, {}, paths.table(), key.second, kind);
    append(members, site_members(profile.symbols, ranked(group.sites, 0)[0].first));
    members.push_back(
        {"sites", Value::lazy_list(sites.size(), [sites](size_t index) { return sites[index]; })});
    rows.emplace_back(std::move(members));
  }
  std::ranges::stable_sort(rows, std::greater(),
                           [](const Value& row) { return row["bytes"].count(); });

  Report report = start(profile, census);
  append(report.fields,
         {{"objects", total.objects}, {"bytes", total.bytes}, {"no_path_objects", stray_objects}});
  report.heading =
      rows.empty() ? fmt::format("No path in {} leads to a '{}'.", describe_census(census), type)
                   : fmt::format("What holds '{}' in {}: {}, {}.", type, describe_census(census),
                                 count_of(total.objects, "object"), format_bytes(total.bytes));
  report.table = make_table(why_columns(), "path", std::move(rows), limit, std::identity());
  return report;
}

}  // namespace heapbuddy
