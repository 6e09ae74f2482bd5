#include "libheapbuddy/report/heap/waste.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/analysis/heap/waste.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/heap/object_values.h"

namespace heapbuddy {
namespace {

struct KindText {
  const char* key;
  const char* title;
  const char* advice;
};

// In the order of WasteKind.
constexpr auto kKinds = std::to_array<KindText>({
    {"duplicate_strings", "copies of equal strings",
     "Share one copy of each, as through a dictionary of those seen."},
    {"duplicate_arrays", "copies of equal arrays",
     "Share one copy of each, if they are not written to."},
    {"spare_capacity", "spare capacity",
     "Give the size when it is made, or trim it once it is full."},
    {"empty_collections", "empty collections",
     "Make each at its first use, and drop it once it is empty."},
    {"mostly_zero_arrays", "zeros in arrays",
     "Make them smaller or later, or use a sparse structure."},
    {"boxed_values", "boxes around values",
     "Keep the values in a typed field or a generic collection."},
});

constexpr size_t kMaxExampleValues = 100;

}  // namespace

Report waste_report(const HeapGraph& graph, const Selection& selection, const Charging& charging,
                    Examples examples) {
  RootPaths paths(graph);
  auto [wastes, unread_objects] = find_waste(graph, paths, charging);
  const HeapMatcher matcher(graph, selection.match);
  std::erase_if(wastes, [&](const Waste& waste) {
    return !matcher.matches(graph.classes[waste.type].name, waste.stack);
  });
  const std::span shown = std::span(wastes).first(std::min(selection.limit, wastes.size()));

  std::vector<ObjectId> duplicates;
  for (const Waste& waste : shown.first(std::min(shown.size(), kMaxExampleValues))) {
    if (examples == Examples::kWithValue && waste.kind == WasteKind::kDuplicateStrings) {
      duplicates.push_back(waste.example);
    }
  }
  const ObjectValues values(graph, duplicates, {.characters = 60});
  std::vector<Value::Object> rows;
  for (const Waste& waste : shown) {
    const KindText& kind = kKinds.at(static_cast<size_t>(waste.kind));
    Value::Object& row = rows.emplace_back(Value::Object{
        {"kind", kind.key}, {"title", kind.title}, {"wasted_bytes", waste.wasted_bytes}});
    append(row, typed(graph.classes[waste.type].name,
                      {{"objects", waste.objects},
                       {"held_by", paths.shapes().text_of(waste.shape)},
                       {"id", waste.example},
                       {"value", std::ranges::count(duplicates, waste.example) != 0
                                     ? values.reference_to(waste.example)
                                     : Value()},
                       {"advice", kind.advice},
                       {"own_frames", own_frames(graph.symbols,
                                                 waste.stack == kNoSite ? kEmptyStack : waste.stack,
                                                 charging)}}));
    append(row, site_members(graph, waste.stack));
  }

  Report report = start_heap_report(graph);
  if (unread_objects != 0) {
    report.notes.push_back(
        fmt::format("{} So {} strings, arrays and collections could not be examined.",
                    contents_caveat(graph), format_count(unread_objects)));
  }
  uint64_t total = 0;
  std::array<uint64_t, kKinds.size()> by_kind{};
  for (const Waste& waste : wastes) {
    total += waste.wasted_bytes;
    by_kind.at(static_cast<size_t>(waste.kind)) += waste.wasted_bytes;
  }
  Value::Object kinds;
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    kinds.push_back({kKinds[kind].key, by_kind[kind]});
  }
  append(report.fields, {{"wasted_bytes", total},
                         {"wasted_bytes_by_kind", std::move(kinds)},
                         {"unread_objects", unread_objects}});
  report.heading =
      fmt::format("Of the {} in {}, {} ({}%) could be freed.", format_bytes(graph.total_bytes),
                  describe_dump(graph), format_bytes(total),
                  format_decimal(100 * share_of(total, graph.total_bytes), 1));
  report.table = make_table({{"kind", ""},
                             {"wasted_bytes", ""},
                             {"type", ""},
                             {"objects", ""},
                             {"id", ""},
                             {"held_by", ""},
                             {"frames", "", Unit::kFrames}},
                            "row", std::move(rows), SIZE_MAX, std::identity());
  report.table->skipped = wastes.size() - shown.size();
  return report;
}

}  // namespace heapbuddy
