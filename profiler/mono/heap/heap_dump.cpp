#include "profiler/mono/heap/heap_dump.h"

#include <algorithm>
#include <array>
#include <chrono>
#include <thread>

#include "libheapbuddy/base/error.h"
#include "profiler/dumps/touched_pages.h"
#include "profiler/mono/gc_regions.h"

namespace heapbuddy {
namespace {

constexpr size_t kReferencesPerPiece = 128;
constexpr uint64_t kMaxResultBytes = 64 << 20;
// A pause is of no use if a stopped thread was loading a class or registering a root.
constexpr int kMaxPauses = 20;

// Streams one object, with its references in pieces.
class ObjectWriter {
 public:
  ObjectWriter(DumpWriter& writer, uint64_t max_content_bytes)
      : writer_(writer), max_content_bytes_(max_content_bytes) {}

  void write(TracedHeap& heap, const TracedHeap::Object& object, ClassId class_id) {
    bool has_head = false;
    const auto write_piece = [&] {
      const std::span offsets = std::span(offsets_).first(std::exchange(count_, 0));
      std::exchange(has_head, true) ? writer_.add_references(offsets, targets_.data())
                                    : write_head(object, class_id, offsets);
    };
    TracedHeap::for_each_reference(
        object, [&](const HeapField& /*field*/, uint64_t offset, uint64_t target) {
          if (heap.handle_of(target) == AddressSet::kNoSlot) return;
          if (count_ == kReferencesPerPiece) write_piece();
          targets_[count_] = target;
          offsets_[count_++] = offset;
        });
    write_piece();
  }

 private:
  void write_head(const TracedHeap::Object& object, ClassId class_id,
                  std::span<const uintptr_t> offsets) {
    const ObjectSize& size = object.size;
    const ObjectHead head{object.address, class_id, size.bytes, size.length};
    const bool is_all_references = size.element_bytes != 0
                                       ? size.element_bytes == sizeof(void*) && !offsets.empty()
                                       : sizeof(MonoObject) + offsets.size_bytes() == size.bytes;
    const Bytes contents(
        reinterpret_cast<const uint8_t*>(object.address + sizeof(MonoObject)),
        is_all_references ? 0 : std::min(size.bytes - sizeof(MonoObject), max_content_bytes_));
    // In a small object, looking for the zeros is faster than reading the page map.
    if (size.bytes < kUntouchedObjectBytes) [[likely]] {
      return writer_.add_object(head, offsets, targets_.data(), contents);
    }
    writer_.add_object(head, offsets, targets_.data(), {});
    touched_pages_.for_each_part(
        contents, [&](uint64_t offset, Bytes part) { writer_.add_contents(offset, part); });
  }

  DumpWriter& writer_;
  const uint64_t max_content_bytes_;
  const TouchedPages touched_pages_{!TraceChild::shares_descriptors()};
  std::array<uintptr_t, kReferencesPerPiece> targets_{};
  std::array<uintptr_t, kReferencesPerPiece> offsets_{};
  size_t count_ = 0;
};

}  // namespace

ByteBuffer HeapDump::take(bool is_in_place, const std::function<void(Trace& trace)>& pause) {
  const DumpWriter::Position start = writer_.position();
  for (int pauses = 0; pauses < kMaxPauses; ++pauses) {
    Trace::Plan plan{Trace::kFewObjects, UINT64_MAX, kMaxResultBytes, writer_.descriptor()};
    if (is_in_place) plan.in_place_objects = plan.in_place_bytes = UINT64_MAX;
    Trace trace(plan);
    {
      const GcSafeRegion may_block;
      trace.start_watcher();
    }
    pause(trace);
    const GcSafeRegion may_block;
    const TraceFault fault = trace.await_watcher();
    if (!trace.has_begun()) {
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
      continue;
    }
    if (fault == TraceFault::kNone) {
      Decoder result(trace.result());
      read_result(result);
      ByteBuffer rest;
      rest.append(result.take(result.remaining()));
      if (rest.failed()) throw std::bad_alloc();
      return rest;
    }
    if (!trace.is_off_pause()) throw std::bad_alloc();
    if (fault == TraceFault::kCrashed) throw Error(heapbuddy::describe(fault));
    writer_.rewind(start);
    is_in_place = true;
  }
  throw Error("no collection came in which the heap could be traced; it may be disabled");
}

// The statics are copied, as they are described when the program has run on.
ClassId HeapDump::Numbering::id_of(const ClassCatalog::Vtable& vtable, ReadablePages& pages) {
  const uintptr_t type = address_of(vtable.layout->mono_class);
  if (const uint32_t* known = numbers.find(type)) return *known - 1;
  const Bytes data = vtable.static_data;
  const bool has_data = pages.contains(address_of(data.data()), data.size());
  Encoder encoder(classes);
  encoder.put(type);
  encoder.put(has_data ? data.size() : 0);
  if (has_data) classes.append(data);
  const ClassId id = numbers.size();
  numbers[type] = id + 1;
  return id;
}

bool HeapDump::write(TracedHeap* heap, ByteBuffer& result) {
  Numbering numbering;
  Encoder encoder(result);
  encoder.put(heap != nullptr ? heap->parts().ranges.all().size() : 0);
  if (heap != nullptr) {
    write_objects(*heap, numbering);
    const TracedHeap::Parts& parts = heap->parts();
    for (const auto& [start, range] : parts.ranges.all()) {
      std::optional<uint64_t> class_id;
      if (const auto* owner = parts.classes.find(parts.classes_lock, address_of(range.statics))) {
        class_id = numbering.id_of(*owner, heap->pages());
      }
      // The fields of a RootRange, whose name cannot be copied here.
      const auto put_all = [&](const auto&... values) { (encoder.put(values), ...); };
      put_all(range.start, range.bytes, range.kind, range.text(), class_id);
    }
  }
  encoder.put(numbering.numbers.size());
  result.append(numbering.classes.view());
  const DumpWriter::Position position = writer_.position();
  DumpWriter::Position::fields(position, encoder);
  return (heap == nullptr || !heap->failed()) && !numbering.numbers.failed() &&
         !numbering.classes.failed();
}

void HeapDump::write_objects(TracedHeap& heap, Numbering& numbering) {
  const AddressSet& objects = heap.objects();
  // Where no ranges are registered, the caller writes the roots once it knows what they are.
  for (const TracedHeap::Root& root : heap.roots()) {
    if (root.slot == kNoPathSlot || heap.parts().ranges.all().empty()) continue;
    writer_.add(RootSlot{root.slot, objects.address_at(root.object)});
  }
  ObjectWriter object_writer(writer_, max_content_bytes_);
  objects.for_each([&](uint64_t address) {
    if (writer_.failed()) return;
    const TracedHeap::Object object = heap.object_at(address);
    object_writer.write(heap, object, numbering.id_of(*object.vtable, heap.pages()));
  });
  if (writer_.failed()) return;
  for (const auto [key, value] : heap.weak_entries()) writer_.add(Ephemeron{key, value});
  heap.for_each_origin([&](HeapHandle /*handle*/, const TrackedObject& object, uint8_t age_band) {
    writer_.add_origin({object.address, object.context, object.birth_epoch, age_band});
  });
}

void HeapDump::read_result(Decoder& result) {
  for (uint64_t left = result.varint(); left > 0; --left) {
    ranges_.push_back(result.read<RootRange>());
  }
  for (uint64_t left = result.varint(); left > 0; --left) {
    auto* const type = reinterpret_cast<MonoClass*>(result.varint());
    const Bytes data = result.take(result.varint());
    classes_.push_back({type, {data.begin(), data.end()}});
  }
  writer_.resume(result.read<DumpWriter::Position>());
}

void HeapDump::add_range(RootRange range, MonoVTable* statics) {
  if (statics != nullptr) {
    MonoClass* const type = mono.vtable_class(statics);
    range.class_id = std::ranges::find(classes_, type, &DumpedClass::type) - classes_.begin();
    const auto* const data = reinterpret_cast<const uint8_t*>(range.start);
    if (range.class_id == classes_.size()) classes_.push_back({type, {data, data + range.bytes}});
  }
  ranges_.push_back(std::move(range));
}

void HeapDump::describe() {
  if (writer_.failed()) return;
  if (ranges_.size() > kMaxRootRanges) throw Error("there are more roots than a dump can hold");
  descriptions_ = describe_classes(std::move(classes_));
}

void HeapDump::write_descriptions() {
  for (const ClassDefinition& definition : descriptions_.classes) writer_.add(definition);
  for (const ClassAssembly& assembly : descriptions_.assemblies) writer_.add(assembly);
  for (FieldDefinition& field : descriptions_.fields) {
    if (max_content_bytes_ == 0) {
      field.has_value = false;
      field.value = 0;
    }
    writer_.add(field);
  }
  for (const DeclaredType& type : descriptions_.declared_types) writer_.add(type);
  for (const auto& [type, members] : descriptions_.enums) {
    for (const EnumMember& member : members) writer_.add(member);
  }
  for (const RootRange& range : ranges_) writer_.add(range);
}

}  // namespace heapbuddy
