#include "libheapbuddy/model/heap_graph.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <string_view>
#include <tuple>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/census/shape_table.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/read/address_index.h"
#include "libheapbuddy/read/dump_reader.h"
#include "libheapbuddy/read/mlpd_reader.h"

namespace heapbuddy {
namespace {

static_assert(kMaxContexts < kNoContext);
static_assert(AddressIndex::kNotFound == kNoObject);

template <class T>
void push(MappedVector<T>& vector, const T& value) {
  vector.push_back(value);
  if (vector.failed()) throw std::bad_alloc();
}

class GraphLoader final : public DumpSink {
 public:
  explicit GraphLoader(HeapGraph& graph) : graph_(graph) {}

  MappedVector<uint64_t> addresses() && { return std::move(index_).addresses(); }

 private:
  using Link = std::pair<ObjectId, ObjectId>;

  void on_process(const Process& process) override { graph_.process = process; }
  void on_type(const TypeDefinition& type) override { graph_.symbols.add(type); }
  void on_method(const MethodDefinition& method) override { graph_.symbols.add(method); }
  void on_file(const FileDefinition& file) override { graph_.symbols.add(file); }
  void on_frame(const FrameDefinition& frame) override { graph_.symbols.add(frame); }
  void on_stack(const StackDefinition& stack) override { graph_.symbols.add(stack); }
  void on_context(const ContextDefinition& context) override { graph_.symbols.add(context); }

  void on_start(const DumpHeader& header, const DumpStart& start) override {
    graph_.header = header;
    graph_.start = start;
  }

  void on_root(const RootSlot& root) override {
    count_reference();
    push(slots_, root);
  }

  void on_object(const ObjectHead& head) override {
    const HeapObject object{head.class_id, static_cast<uint32_t>(aligned_size(head.bytes) / 8),
                            kNoContext, 0, 0};
    push(graph_.objects, object);
    push(graph_.first_edge, static_cast<uint32_t>(graph_.edges.size()));
    index_.add(head.address);
    if (__builtin_add_overflow(graph_.total_bytes, object.bytes(), &graph_.total_bytes)) {
      throw FormatError("the objects are larger than any memory");
    }
  }

  // Until all objects are known, an Edge's target is the lower half of an address.
  void on_reference(uint64_t offset, uint64_t target) override {
    count_reference();
    push(graph_.edges, {static_cast<uint32_t>(target), static_cast<uint32_t>(offset / 4)});
    push(upper_halves_, static_cast<uint32_t>(target >> 32));
  }

  void on_ephemeron(const Ephemeron& ephemeron) override {
    count_reference();
    push(ephemerons_, ephemeron);
  }

  void on_origin(const Origin& origin) override {
    require_room("contexts", origin.context, kMaxContexts);
    require_defined("age band", origin.age_band.value_or(0), kAgeBands);
    graph_.has_age_bands = origin.age_band.has_value();
    if (const ObjectId object = index_.find(origin.address); object != kNoObject) {
      graph_.objects[object].context = origin.context;
      graph_.objects[object].age_band = origin.age_band.value_or(0);
      graph_.objects[object].birth_epoch = origin.birth_epoch;
    }
  }

  void on_class(const ClassDefinition& definition) override {
    require_room("classes", graph_.classes.size(), kMaxClasses);
    count_name(definition.name);
    if (definition.kind != ClassKind::kInstance && definition.element_bytes == 0) {
      throw FormatError("an array's elements have no size");
    }
    graph_.classes.push_back({definition, 0, {}, {}, {}});
  }

  void on_class_assembly(const ClassAssembly& entry) override {
    require_defined("class", entry.class_id, graph_.classes.size());
    count_name(entry.assembly);
    graph_.classes[entry.class_id].assembly = entry.assembly;
  }

  void on_thread_static(const ThreadStaticField& field) override {
    require_room("fields", fields_++, kMaxFields);
    for (const std::string* name : {&field.owner, &field.name, &field.type}) count_name(*name);
    graph_.thread_statics.push_back(field);
  }

  void on_field(const FieldDefinition& field) override {
    require_room("fields", fields_++, kMaxFields);
    require_defined("class", field.class_id, graph_.classes.size());
    count_name(field.name);
    field_places_.emplace_back(field.class_id, field.offset);
    HeapClass& owner = graph_.classes[field.class_id];
    (field.is_static ? owner.statics : owner.members).push_back(field);
  }

  void on_declared_type(const DeclaredType& declared) override {
    require_defined("field", declared.field, field_places_.size());
    count_name(declared.type);
    graph_.declared_types[field_places_[declared.field]] = declared.type;
  }

  void on_enum_member(const EnumMember& member) override {
    require_room("members of enumerations", enum_members_++, kMaxFields);
    count_name(member.type + member.name);
    graph_.enums[member.type].push_back(member);
  }

  void on_root_range(const RootRange& range) override {
    require_room("root ranges", ranges_.size(), kMaxRootRanges);
    if (range.class_id) require_defined("class", *range.class_id, graph_.classes.size());
    count_name(range.name);
    ranges_[range.start] = range;
  }

  void on_dump_end(const DumpEnd& end) override {
    graph_.end = end;
    push(graph_.first_edge, static_cast<uint32_t>(graph_.edges.size()));
    settle_classes();
    for (const HeapObject& object : graph_.objects) {
      require_defined("class", object.class_id, graph_.classes.size());
      if (object.context == kNoContext) continue;
      require_defined("context", object.context, graph_.symbols.context_count());
    }
    resolve_edges();
    const std::vector<Link> links = resolve_ephemerons();
    insert_edges(links);
    resolve_roots(links);
  }

  void count_reference() { require_room("references", references_++, kMaxReferences); }

  void count_name(const std::string& name) {
    name_bytes_ += name.size();
    require_room("bytes of names", name_bytes_, kMaxNameBytes / 2);
  }

  void settle_classes() {
    std::unordered_map<std::string_view, ClassId> first_named;
    for (ClassId id = 0; id < graph_.classes.size(); ++id) {
      HeapClass& one = graph_.classes[id];
      one.type = first_named.try_emplace(one.name, id).first->second;
      for (auto* fields : {&one.members, &one.statics}) {
        std::stable_sort(fields->begin(), fields->end(),
                         [](auto& first, auto& second) { return first.offset < second.offset; });
      }
      size_t ancestors = 0;
      for (auto parent = one.parent; parent; parent = graph_.classes[*parent].parent) {
        require_defined("class", *parent, graph_.classes.size());
        require_room("ancestors of a class", ancestors++, kMaxAncestors);
      }
    }
  }

  void resolve_edges() {
    uint32_t kept = 0;
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      const uint32_t end = graph_.first_edge[object + 1];
      for (uint32_t at = std::exchange(graph_.first_edge[object], kept); at < end; ++at) {
        Edge edge = graph_.edges[at];
        edge.target = index_.find(uint64_t{upper_halves_[at]} << 32 | edge.target);
        if (edge.target != kNoObject) graph_.edges[kept++] = edge;
      }
    }
    graph_.dangling_references = graph_.edges.size() - kept;
    graph_.first_edge[graph_.size()] = kept;
    graph_.edges.truncate(kept);
    upper_halves_ = {};
  }

  // From key to value, in order.
  std::vector<Link> resolve_ephemerons() {
    std::vector<Link> links;
    for (const Ephemeron& entry : ephemerons_) {
      const Link link{index_.find(entry.key), index_.find(entry.value)};
      if (link.first != kNoObject && link.second != kNoObject) links.push_back(link);
    }
    std::sort(links.begin(), links.end());
    return links;
  }

  // Works from the back, so that the edges can move up in place.
  void insert_edges(const std::vector<Link>& links) {
    if (!graph_.edges.extend_to(graph_.edges.size() + links.size())) throw std::bad_alloc();
    Edge* const edges = graph_.edges.data();
    auto waiting = static_cast<uint32_t>(links.size());
    for (ObjectId object = graph_.size() - 1; waiting > 0; --object) {
      const uint32_t end = graph_.first_edge[object + 1];
      graph_.first_edge[object + 1] += waiting;
      for (; waiting > 0 && links[waiting - 1].first == object; --waiting) {
        edges[end + waiting - 1] = {links[waiting - 1].second, Edge::kEphemeron};
      }
      if (waiting == 0) break;
      std::copy_backward(edges + graph_.first_edge[object], edges + end, edges + end + waiting);
    }
  }

  void resolve_roots(const std::vector<Link>& links) {
    std::vector<bool> has_key(graph_.size());
    for (const Link& link : links) has_key[link.second] = true;
    for (const RootSlot& slot : slots_) {
      const ObjectId object = index_.find(slot.target);
      if (object == kNoObject) continue;
      const uint32_t place = place_of(slot.slot);
      if (graph_.root_places[place].kind == RootKind::kEphemeron && has_key[object]) continue;
      graph_.roots.push_back({object, place, static_cast<uint32_t>(graph_.roots.size())});
    }
    // By name within a kind, so that paths do not depend on where the runtime put its tables.
    std::stable_sort(graph_.roots.begin(), graph_.roots.end(), [this](Root one, Root other) {
      const RootPlace& first = graph_.root_places[one.place];
      const RootPlace& second = graph_.root_places[other.place];
      return one.place != other.place &&
             std::tie(first.kind, first.text) < std::tie(second.kind, second.text);
    });
  }

  uint32_t place_of(uint64_t slot) {
    const RootRange* range = &unknown_range_;
    if (auto next = ranges_.upper_bound(slot); next != ranges_.begin()) {
      const RootRange& before = (--next)->second;
      if (slot - before.start < before.bytes) range = &before;
    }
    const FieldDefinition* field =
        range->class_id
            ? reference_at(graph_.classes[*range->class_id].statics, slot - range->start)
            : nullptr;
    const auto [entry, is_new] = places_.try_emplace({range, field}, graph_.root_places.size());
    if (!is_new) return entry->second;

    RootPlace place{range->kind,
                    text_of_root(range->kind, range->name),
                    0,
                    range->kind == RootKind::kRuntime ? range->name : "",
                    {}};
    if (range->class_id) {
      place.class_id = static_cast<ClassId>(*range->class_id);
      const HeapClass& owner = graph_.classes[place.class_id];
      place.text += " " + owner.name;
      if (field != nullptr) {
        place.name = source_name(*field);
        place.text += "." + place.name;
        place.static_index = field - owner.statics.data();
      }
    }
    count_name(place.text);
    graph_.root_places.push_back(std::move(place));
    return entry->second;
  }

  HeapGraph& graph_;
  AddressIndex index_;
  MappedVector<uint32_t> upper_halves_;
  MappedVector<RootSlot> slots_;
  MappedVector<Ephemeron> ephemerons_;
  std::map<uint64_t, RootRange> ranges_;
  // Mono registers every range of roots, but scans a thread's stack for longer than that lasts.
  const RootRange unknown_range_{0, 0, RootKind::kStack, {}, {}};
  std::map<std::pair<const RootRange*, const FieldDefinition*>, uint32_t> places_;
  size_t references_ = 0;
  size_t fields_ = 0;
  size_t enum_members_ = 0;
  std::vector<std::pair<ClassId, uint32_t>> field_places_;
  size_t name_bytes_ = 0;
};

HeapGraph load(const std::string& path, Addresses addresses, const auto& read_into) {
  HeapGraph graph;
  graph.path = path;
  GraphLoader loader(graph);
  read_into(loader);
  if (addresses == Addresses::kKeep) graph.addresses = std::move(loader).addresses();
  return graph;
}

}  // namespace

HeapGraph load_graph(const std::string& dump_path, const ProgressCallback& report_progress,
                     Addresses addresses) {
  return load(dump_path, addresses,
              [&](DumpSink& sink) { read_dump(dump_path, sink, report_progress); });
}

HeapGraph load_heapshot(const std::string& path, uint64_t number,
                        const ProgressCallback& report_progress, Addresses addresses) {
  return load(path, addresses,
              [&](DumpSink& sink) { mlpd::read_heapshot(path, number, sink, report_progress); });
}

const FieldDefinition* reference_at(const std::vector<FieldDefinition>& fields, uint64_t offset) {
  auto field = std::partition_point(fields.begin(), fields.end(), [&](const FieldDefinition& one) {
    return one.offset < offset;
  });
  for (; field != fields.end() && field->offset == offset; ++field) {
    if (field->type == FieldType::kReference) return &*field;
  }
  return nullptr;
}

std::string field_name(const HeapGraph& graph, ClassId holder, uint64_t offset) {
  for (std::optional<uint64_t> id = holder; id; id = graph.classes[*id].parent) {
    if (const FieldDefinition* field = reference_at(graph.classes[*id].members, offset)) {
      return source_name(*field);
    }
  }
  return fmt::format("(offset {})", offset);
}

}  // namespace heapbuddy
