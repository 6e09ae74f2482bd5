#include "libheapbuddy/analysis/heap/dump_diff.h"

#include <fmt/core.h>

#include <array>
#include <map>
#include <string_view>
#include <unordered_map>

#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/analysis/heap/root_paths.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// The rows of two dumps, whose classes have different ids but the same names. Between runs the
// compiler's ordinals are no part of a name.
class DifferenceTable {
 public:
  explicit DifferenceTable(bool is_one_run) : is_one_run_(is_one_run) {}

  std::vector<uint32_t> types_of(const HeapGraph& graph) {
    std::vector<uint32_t> types;
    for (const HeapClass& one : graph.classes) {
      const auto [entry, is_new] =
          type_ids_.try_emplace(is_one_run_ ? one.name : without_ordinals(one.name), names_.size());
      if (is_new) names_.push_back(one.name);
      if (names_[entry->second] != one.name) names_[entry->second] = entry->first;
      types.push_back(entry->second);
    }
    return types;
  }

  DumpDifference& at(uint32_t type, StackId stack) {
    const auto [entry, is_new] = indices_.try_emplace(uint64_t{type} << 32 | stack, rows_.size());
    if (is_new) rows_.push_back({std::string(names_[type]), stack, {}, {}, {}, {}});
    return rows_[entry->second];
  }

  std::vector<DumpDifference> take() { return std::move(rows_); }

 private:
  bool is_one_run_;
  std::map<std::string, uint32_t> type_ids_;
  std::vector<std::string_view> names_;
  std::unordered_map<uint64_t, size_t> indices_;
  std::vector<DumpDifference> rows_;
};

// Without sites, what tells one type's objects apart is their path.
std::vector<DumpDifference> compare_by_holder(const HeapGraph& before, const HeapGraph& after) {
  std::map<std::pair<std::string, std::string>, ObjectChange> changes;
  for (const auto& [graph, sign] : {std::pair(&before, -1), {&after, 1}}) {
    RootPaths paths(*graph);
    std::unordered_map<uint64_t, ObjectChange> groups;
    for (ObjectId id = 0; id < graph->size(); ++id) {
      groups[uint64_t{paths.shape_of(id)} << 32 | graph->class_of(id).type].add(graph->objects[id],
                                                                                sign);
    }
    for (const auto& [key, group] : groups) {
      ObjectChange& change = changes[{graph->classes[static_cast<ClassId>(key)].name,
                                      paths.shapes().text_of(key >> 32)}];
      change.objects += group.objects;
      change.bytes += group.bytes;
    }
  }
  std::vector<DumpDifference> rows;
  for (const auto& [key, change] : changes) {
    if (change.objects != 0 || change.bytes != 0) {
      rows.push_back({key.first, kNoSite, change, {}, {}, key.second});
    }
  }
  return rows;
}

}  // namespace

std::vector<DumpDifference> compare_dumps(const HeapGraph& before, const HeapGraph& after,
                                          DumpGrouping grouping, const Charging& charging) {
  if (grouping == DumpGrouping::kByHolder) return compare_by_holder(before, after);
  const bool by_birth = grouping == DumpGrouping::kBySite;
  DifferenceTable rows(before.header.is_of(after.process));
  const std::array both_types = {rows.types_of(before), rows.types_of(after)};
  const auto each_object = [&](const HeapGraph& graph, auto visit) {
    const std::vector<uint32_t>& types = both_types[&graph == &before ? 0 : 1];
    const ObjectSites sites(graph, charging);
    for (ObjectId id = 0; id < graph.size(); ++id) {
      const HeapObject& object = graph.objects[id];
      const StackId stack = by_birth ? sites.of(id) : kNoSite;
      // Definitions only ever grow, so the later dump of a run knows the earlier one's stacks.
      if (stack != kNoSite && stack >= after.symbols.stack_count()) {
        throw Error(after.path + ": corrupt dump: it lacks backtraces that an earlier one has");
      }
      visit(rows.at(types[object.class_id], stack), id, object);
    }
  };
  each_object(before,
              [](DumpDifference& row, ObjectId, auto& object) { row.change.add(object, -1); });
  RootPaths paths(after);
  each_object(after, [&](DumpDifference& row, ObjectId id, const HeapObject& object) {
    row.change.add(object);
    const bool is_new = row.stack != kNoSite && object.birth_epoch > before.end.collection;
    if (is_new) row.appeared.add(object);
    if (is_new || row.stack == kNoSite) row.holders.add(paths.shape_of(id));
  });

  std::vector<DumpDifference> changed = rows.take();
  std::erase_if(changed, [](const DumpDifference& row) {
    return row.appeared.objects == 0 && row.change.objects == 0 && row.change.bytes == 0;
  });
  for (DumpDifference& row : changed) {
    if (!row.holders.empty()) row.held_by = paths.shapes().text_of(row.holders.commonest());
    row.holders = {};
  }
  return changed;
}

}  // namespace heapbuddy
