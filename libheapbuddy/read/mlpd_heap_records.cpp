#include "libheapbuddy/read/mlpd_heap_records.h"

#include <map>
#include <new>
#include <set>
#include <tuple>

#include "libheapbuddy/census/census_builder.h"
#include "libheapbuddy/census/unreached.h"

namespace heapbuddy::mlpd {
namespace {

constexpr uint32_t kNotFound = AddressIndex::kNotFound;

// A heapshot as a CensusBuilder's Heap.
class CensusHeap {
 public:
  CensusHeap(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names)
      : heapshot_(heapshot), names_(names) {
    for (const Root& root : roots) {
      const uint32_t object = heapshot.index.find(root.object);
      if (object != kNotFound) roots_.push_back({object, label_of(root.slot, object)});
    }
    add_unreached(size(), label_of({RootKind::kRuntime, nullptr, kNoPathRoot}), roots_,
                  [&](HeapHandle holder, const auto& visit) {
                    for (const Heapshot::Reference& reference : heapshot.references_of(holder)) {
                      if (reference.target != kNotFound) visit(reference.target);
                    }
                  });
  }

  size_t size() const { return heapshot_.objects.size(); }
  std::span<const HeapRoot> roots() const { return roots_; }
  const RootLabel& label(uint32_t index) const { return labels_[index]; }
  static std::span<const ThreadStaticField> thread_statics() { return {}; }
  static uint32_t number_of(HeapHandle object) { return object; }
  const HeapType& type_of(HeapHandle object) const { return names_.type_of(vtable_of(object)); }
  uint64_t bytes_of(HeapHandle object) const { return heapshot_.objects[object].bytes; }
  bool is_leaf(HeapHandle object) const { return heapshot_.references_of(object).empty(); }
  static void add_states(HeapHandle /*object*/, MemberStates& /*states*/) {}

  void for_each_reference(HeapHandle object, const auto& visit) const {
    for (const Heapshot::Reference& reference : heapshot_.references_of(object)) {
      const auto target = static_cast<HeapHandle>(reference.target);
      if (target == kNotFound) continue;
      visit(names_.field_of(vtable_of(object), reference.offset, vtable_of(target)), target);
    }
  }

  void for_each_origin(const auto& visit) const {
    for (HeapHandle index = 0; index < size(); ++index) {
      const Heapshot::Object& object = heapshot_.objects[index];
      if (object.site == Heapshot::kNoSite) continue;
      visit(index, names_.symbols().context_of(object.site), object.age_band,
            Amount{1, object.bytes});
    }
  }

 private:
  VtableId vtable_of(HeapHandle object) const { return heapshot_.objects[object].vtable; }

  uint32_t label_of(uint64_t slot, HeapHandle object) {
    const HeapNames::Place place = names_.place_of(slot);
    if (!place.owner) {
      return label_of({place.kind, nullptr, place.kind == RootKind::kRuntime ? place.name : ""});
    }
    return label_of({place.kind, &names_.type_of(*place.owner),
                     names_.static_field(slot - place.start, vtable_of(object)).name});
  }

  uint32_t label_of(const RootLabel& label) {
    const auto [entry, is_new] =
        label_ids_.try_emplace({label.kind, label.static_owner, label.name}, labels_.size());
    if (is_new) labels_.push_back(label);
    return entry->second;
  }

  const Heapshot& heapshot_;
  HeapNames& names_;
  std::vector<HeapRoot> roots_;
  std::vector<RootLabel> labels_;
  std::map<std::tuple<RootKind, const HeapType*, std::string_view>, uint32_t> label_ids_;
};

// A dump has a class for each type, and a field for each offset at which a reference was seen.
class DumpedClasses {
 public:
  explicit DumpedClasses(HeapNames& names) : names_(names) {}

  ClassId id_of(VtableId vtable) {
    const size_t count = ids_.size();
    ClassId& id = ids_[names_.symbols().type_of(vtable) + 1];
    if (ids_.failed()) throw std::bad_alloc();
    if (ids_.size() > count) {
      id = count + 1;
      vtables_.push_back(vtable);
    }
    return id;
  }

  void add_field(VtableId holder, uint32_t offset, VtableId target) {
    add(holder, is_array(holder) ? 0 : offset, false, target);
  }
  void add_static(VtableId owner, uint32_t offset, VtableId target) {
    add(owner, offset, true, target);
  }

  void deliver(DumpSink& sink) {
    // The first is only the parent by which delegates are known.
    sink.on_class({"System.MulticastDelegate", {}});
    const uint32_t word = names_.pointer_bytes();
    for (const VtableId vtable : vtables_) {
      const HeapType& type = names_.type_of(vtable);
      ClassDefinition definition{type.name, {}};
      if (names_.is_delegate(vtable)) definition.parent = 0;
      if (is_array(vtable)) definition = {type.name, {}, ClassKind::kArray, 4 * word, word};
      sink.on_class(definition);
      sink.on_class_assembly({id_of(vtable), type.assembly});
    }
    for (const auto& [key, field] : fields_) {
      const auto [id, offset, is_static] = key;
      const HeapField& named = is_static ? names_.static_field(offset, field.target)
                                         : names_.field_of(field.holder, offset, field.target);
      sink.on_field({id, named.name, FieldType::kReference, offset, is_static});
    }
  }

 private:
  struct Field {
    VtableId holder;
    std::optional<VtableId> target;  // if all its targets are of one type
  };

  bool is_array(VtableId vtable) const { return names_.type_of(vtable).name.ends_with(']'); }

  void add(VtableId holder, uint32_t offset, bool is_static, VtableId target) {
    std::optional<VtableId>& known =
        fields_.try_emplace({id_of(holder), offset, is_static}, Field{holder, target})
            .first->second.target;
    if (known && &names_.type_of(*known) != &names_.type_of(target)) known.reset();
  }

  HeapNames& names_;
  MappedMap<ClassId> ids_;  // by TypeId, plus one
  std::vector<VtableId> vtables_;
  std::map<std::tuple<ClassId, uint32_t, bool>, Field> fields_;
};

void deliver_roots(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names,
                   DumpedClasses& classes, DumpSink& sink) {
  std::map<uint64_t, RootRange> ranges;
  for (const Root& root : roots) {
    const uint32_t object = heapshot.index.find(root.object);
    if (object == kNotFound) continue;
    sink.on_root({root.slot, root.object});
    const HeapNames::Place place = names.place_of(root.slot);
    if (place.bytes == 0) continue;
    RootRange& range =
        ranges[place.start] = {place.start, place.bytes, place.kind, std::string(place.name), {}};
    if (!place.owner) continue;
    range.class_id = classes.id_of(*place.owner);
    classes.add_static(*place.owner, root.slot - place.start, heapshot.objects[object].vtable);
  }
  classes.deliver(sink);
  for (const auto& [start, range] : ranges) sink.on_root_range(range);
}

}  // namespace

PackedCensus census_of(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names,
                       CensusHead head, std::span<const uint64_t> known_paths) {
  CensusHeap heap(heapshot, roots, names);
  const std::optional<ByteBuffer> entries = CensusBuilder(heap, known_paths).build(head);
  if (!entries) throw std::bad_alloc();
  return {head, entries->view()};
}

void deliver_objects(Heapshot& heapshot, std::span<const Root> roots, HeapNames& names,
                     DumpSink& sink) {
  DumpedClasses classes(names);
  for (uint32_t index = 0; index < heapshot.objects.size(); ++index) {
    const Heapshot::Object& object = heapshot.objects[index];
    const uint64_t address = heapshot.index.address_of(index);
    sink.on_object({address, classes.id_of(object.vtable), object.bytes});
    for (const Heapshot::Reference& reference : heapshot.references_of(index)) {
      const auto target = static_cast<uint32_t>(reference.target);
      sink.on_reference(reference.offset,
                        target != kNotFound ? heapshot.index.address_of(target) : 0);
      if (target == kNotFound) continue;
      classes.add_field(object.vtable, reference.offset, heapshot.objects[target].vtable);
    }
    if (object.site == Heapshot::kNoSite) continue;
    sink.on_origin(
        {address, names.symbols().context_of(object.site), object.birth_epoch, object.age_band});
  }
  deliver_roots(heapshot, roots, names, classes, sink);
}

}  // namespace heapbuddy::mlpd
