#include "libheapbuddy/heap/dump_diff.h"

#include <fmt/core.h>

#include <array>
#include <map>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/heap/heap_report.h"
#include "libheapbuddy/heap/root_paths.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

struct Amount {
  int64_t objects = 0;
  int64_t bytes = 0;

  void add(const HeapObject& object, int64_t sign = 1) {
    objects += sign;
    bytes += sign * static_cast<int64_t>(object.bytes());
  }
};

struct Row {
  std::string type;
  StackId stack = kNoSite;
  Amount change;
  Amount appeared;
  ShapeTally holders;
  std::optional<std::string> held_by;
};

// The rows of two dumps, whose classes have different ids but the same names. Between runs the
// compiler's ordinals are no part of a name.
class Rows {
 public:
  explicit Rows(bool is_one_run) : is_one_run_(is_one_run) {}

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

  Row& at(uint32_t type, StackId stack) {
    const auto [entry, is_new] = indices_.try_emplace(uint64_t{type} << 32 | stack, rows_.size());
    if (is_new) rows_.push_back({std::string(names_[type]), stack, {}, {}, {}, {}});
    return rows_[entry->second];
  }

  std::vector<Row> take() { return std::move(rows_); }

 private:
  bool is_one_run_;
  std::map<std::string, uint32_t> type_ids_;
  std::vector<std::string_view> names_;
  std::unordered_map<uint64_t, size_t> indices_;
  std::vector<Row> rows_;
};

std::vector<Row> compare(const HeapGraph& before, const HeapGraph& after, bool by_birth,
                         const Charging& charging) {
  Rows rows(before.header.is_of(after.process));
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
  each_object(before, [](Row& row, ObjectId, auto& object) { row.change.add(object, -1); });
  RootPaths paths(after);
  each_object(after, [&](Row& row, ObjectId id, const HeapObject& object) {
    row.change.add(object);
    const bool is_new = row.stack != kNoSite && object.birth_epoch > before.end.collection;
    if (is_new) row.appeared.add(object);
    if (is_new || row.stack == kNoSite) row.holders.add(paths.shape_of(id));
  });

  std::vector<Row> changed = rows.take();
  std::erase_if(changed, [](const Row& row) {
    return row.appeared.objects == 0 && row.change.objects == 0 && row.change.bytes == 0;
  });
  for (Row& row : changed) {
    if (!row.holders.empty()) row.held_by = paths.shapes().text_of(row.holders.commonest());
    row.holders = {};
  }
  return changed;
}

Value::Object members_of(const HeapGraph& after, const Row& row) {
  const auto if_known = [&](int64_t amount) { return row.stack != kNoSite ? amount : Value(); };
  Value::Object members{{"type", row.type},
                        {"appeared_objects", if_known(row.appeared.objects)},
                        {"appeared_bytes", if_known(row.appeared.bytes)},
                        {"gone_objects", if_known(row.appeared.objects - row.change.objects)},
                        {"gone_bytes", if_known(row.appeared.bytes - row.change.bytes)},
                        {"objects_change", row.change.objects},
                        {"bytes_change", row.change.bytes},
                        {"held_by", row.held_by}};
  append(members, site_members(after, row.stack));
  return members;
}

}  // namespace

Report dump_diff_report(const HeapGraph& before, const HeapGraph& after, const Selection& selection,
                        const Charging& charging) {
  const bool same_run = before.header.is_of(after.process);
  if (same_run && before.header.number > after.header.number) {
    throw Error(
        fmt::format("{} was taken after {}; name the earlier dump first", before.path, after.path));
  }
  const bool by_birth = same_run && after.process.sample_bytes == 0;
  std::vector<Row> rows = compare(before, after, by_birth, charging);

  const HeapMatcher matcher(after, selection.match);
  std::erase_if(rows, [&](const Row& row) { return !matcher.matches(row.type, row.stack); });
  std::sort(rows.begin(), rows.end(), [](const Row& one, const Row& other) {
    return std::tie(other.appeared.bytes, other.change.bytes, one.type, one.stack) <
           std::tie(one.appeared.bytes, one.change.bytes, other.type, other.stack);
  });

  Report report = start_heap_report(after);
  append(report.fields, {{"before", Value::Object{{"dump", before.header.number},
                                                  {"file", before.path},
                                                  {"heap_objects", before.size()},
                                                  {"heap_bytes", before.total_bytes}}},
                         {"same_run", same_run}});
  if (!by_birth) {
    report.notes.push_back(
        fmt::format("{}, so which objects are new is not known; these are the changes by type.",
                    same_run ? "The run was sampled" : "The dumps are of different runs"));
  }
  report.heading =
      fmt::format("What appeared after {} and stayed until {}. The heap went from {} to {}.",
                  describe_dump(before), describe_dump(after), format_bytes(before.total_bytes),
                  format_bytes(after.total_bytes));
  report.table = make_table({{"type", "Type", Unit::kText},
                             {"appeared_objects", "New #", Unit::kCount},
                             {"appeared_bytes", "New", Unit::kBytes},
                             {"gone_objects", "Gone #", Unit::kCount, 2},
                             {"gone_bytes", "", Unit::kBytes},
                             {"objects_change", "Change #", Unit::kCountChange, 1},
                             {"bytes_change", "Change", Unit::kByteChange},
                             {"held_by", "", Unit::kText},
                             {"frames", "", Unit::kFrames}},
                            "site", std::move(rows), selection.limit,
                            [&after](const Row& row) { return members_of(after, row); });
  return report;
}

}  // namespace heapbuddy
