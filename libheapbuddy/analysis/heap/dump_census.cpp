#include "libheapbuddy/analysis/heap/dump_census.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <memory>
#include <new>
#include <tuple>
#include <vector>

#include "libheapbuddy/census/census_builder.h"
#include "libheapbuddy/census/unreached.h"

namespace heapbuddy {
namespace {

// A dump as a CensusBuilder's Heap.
class DumpedHeap {
 public:
  explicit DumpedHeap(const HeapGraph& graph) : graph_(graph), types_(graph.classes.size()) {
    for (ClassId id = 0; id < types_.size(); ++id) describe(id);
    std::vector<Root> roots = graph.roots;
    std::ranges::sort(roots, {}, &Root::position);
    for (const Root& root : roots) {
      roots_.push_back({root.object, label_of(graph.root_places[root.place])});
    }
    add_unreached(size(), label_of(RootLabel{RootKind::kRuntime, nullptr, kNoPathRoot}), roots_,
                  [&](ObjectId holder, const auto& visit) {
                    for (const Edge& edge : graph.edges_of(holder)) visit(edge.target);
                  });
  }

  size_t size() const { return graph_.size(); }
  std::span<const HeapRoot> roots() const { return roots_; }
  const RootLabel& label(uint32_t index) const { return labels_[index]; }
  std::span<const ThreadStaticField> thread_statics() const { return graph_.thread_statics; }
  static uint32_t number_of(HeapHandle object) { return object; }
  const HeapType& type_of(HeapHandle object) const {
    return *types_[graph_.objects[object].class_id];
  }
  uint64_t bytes_of(HeapHandle object) const { return graph_.objects[object].bytes(); }
  bool is_leaf(HeapHandle object) const { return graph_.edges_of(object).empty(); }
  static void add_states(HeapHandle /*object*/, MemberStates& /*states*/) {}

  void for_each_reference(HeapHandle object, const auto& visit) const {
    const HeapClass& layout = graph_.class_of(object);
    const std::vector<HeapField>& fields = type_of(object).references;
    for (const Edge& edge : graph_.edges_of(object)) {
      const uint64_t offset = layout.kind == ClassKind::kArray
                                  ? (edge.offset() - layout.fixed_bytes) % layout.element_bytes
                                  : edge.offset();
      const auto field = std::ranges::lower_bound(fields, offset, {}, &HeapField::offset);
      visit(edge.quarter_offset == Edge::kEphemeron            ? ephemeron_field()
            : field != fields.end() && field->offset == offset ? *field
                                                               : unnamed_,
            edge.target);
    }
  }

  void for_each_origin(const auto& visit) const {
    // A dump does not say what an object stood for when the run was sampled by time.
    const Sampling sampling = Sampling::by_bytes(graph_.process.sampling.bytes());
    for (ObjectId id = 0; id < graph_.size(); ++id) {
      const HeapObject& object = graph_.objects[id];
      if (object.context == kNoContext || object.words == 0) continue;
      const uint64_t objects = std::llround(sampling.objects_per_sample(object.bytes()));
      visit(id, object.context, object.age_band, Amount{objects, objects * object.bytes()});
    }
  }

 private:
  const HeapType& describe(ClassId id) {  // NOLINT(misc-no-recursion): up to kMaxAncestors
    if (types_[id]) return *types_[id];
    const HeapClass& one = graph_.classes[id];
    types_[id] = std::make_unique<HeapType>(one.name, one.assembly,
                                            one.parent ? &describe(*one.parent) : nullptr,
                                            one.kind == ClassKind::kArray);
    types_[id]->set_references(one.members);
    return *types_[id];
  }

  uint32_t label_of(const RootPlace& place) {
    const bool is_static = place.kind == RootKind::kStatic && !types_.empty();
    return label_of({place.kind, is_static ? types_[place.class_id].get() : nullptr, place.name});
  }

  uint32_t label_of(const RootLabel& label) {
    const auto [entry, is_new] =
        label_ids_.try_emplace({label.kind, label.static_owner, label.name}, labels_.size());
    if (is_new) labels_.push_back(label);
    return entry->second;
  }

  const HeapGraph& graph_;
  const HeapField unnamed_{"(unnamed)", 0};
  std::vector<std::unique_ptr<HeapType>> types_;  // by class
  std::vector<RootLabel> labels_;
  std::map<std::tuple<RootKind, const HeapType*, std::string_view>, uint32_t> label_ids_;
  std::vector<HeapRoot> roots_;
};

}  // namespace

PackedCensus census_of(const HeapGraph& graph, std::span<const uint64_t> known_paths) {
  DumpedHeap heap(graph);
  CensusHead head;
  head.collection = graph.end.collection;
  head.time_us = graph.end.time_us;
  head.trigger = CensusTrigger::kDump;
  const std::optional<ByteBuffer> entries = CensusBuilder(heap, known_paths).build(head);
  if (!entries) throw std::bad_alloc();
  return {head, entries->view()};
}

}  // namespace heapbuddy
