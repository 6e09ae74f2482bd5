#include "profiler/mono/heap_capture.h"

#include <algorithm>

#include "profiler/mono/object_size.h"

namespace heapbuddy {
namespace {

// Contents of this size or more are read by the page map. For smaller ones, looking for the zeros
// is faster.
constexpr size_t kLargeContentBytes = size_t{256} << 10;

MonoClass* find_ephemeron_array() {
  MonoClass* const entry =
      mono.class_from_name(mono.get_corlib(), "System.Runtime.CompilerServices", "Ephemeron");
  return entry != nullptr ? mono.array_class_get(entry, 1) : nullptr;
}

}  // namespace

HeapCapture::HeapCapture(DumpWriter& writer, const RunClock& clock, uint64_t max_content_bytes)
    : writer_(writer), clock_(clock), max_content_bytes_(max_content_bytes) {}

void HeapCapture::collect(const char* reason) {
  ephemeron_array_ = find_ephemeron_array();
  observe_collection(reason);
  if (walks_ != 1 || !is_walked_) throw Error("the collector did not walk the heap as expected");
  if (writer_.failed()) return;
  ranges_ = find_root_ranges();
  if (ranges_.size() > kMaxRootRanges) throw Error("there are more roots than a dump can hold");
  for (auto& [range, statics] : ranges_) {
    if (statics != nullptr) range.class_id = classes_.id_of(mono.vtable_class(statics), statics);
  }
  descriptions_ = classes_.describe();
}

void HeapCapture::write_descriptions() {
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
  for (const RegisteredRange& registered : ranges_) writer_.add(registered.range);
}

void HeapCapture::on_walk_started(const WorldStopped& /*stopped*/, uint64_t collection) {
  ++walks_;
  collection_ = collection;
  time_us_ = clock_.now_us();
}

void HeapCapture::on_object(const WorldStopped& /*stopped*/, MonoObject* object, MonoClass* type,
                            bool is_continued, std::span<MonoObject* const> references,
                            std::span<const uintptr_t> offsets) {
  if (writer_.failed()) return;
  const auto* const targets = reinterpret_cast<const uintptr_t*>(references.data());
  if (is_continued) return writer_.add_references(offsets, targets);

  const ObjectSize size = measure_object(object, type);
  const ObjectHead head{address_of(object), classes_.id_of(type, object->vtable), size.bytes,
                        size.length};
  const bool is_all_references = size.element_bytes != 0
                                     ? size.element_bytes == sizeof(void*) && !references.empty()
                                     : sizeof(MonoObject) + references.size_bytes() == size.bytes;
  const Bytes contents(
      reinterpret_cast<const uint8_t*>(object + 1),
      is_all_references ? 0 : std::min(head.bytes - sizeof(MonoObject), max_content_bytes_));
  if (contents.size() < kLargeContentBytes) [[likely]] {
    writer_.add_object(head, offsets, targets, contents);
  } else {
    writer_.add_object(head, offsets, targets, {});
    touched_pages_.for_each_part(
        contents, [&](uint64_t offset, Bytes part) { writer_.add_contents(offset, part); });
  }
  if (type == ephemeron_array_ && references.empty()) {
    add_ephemerons(reinterpret_cast<MonoArray*>(object));
  }
}

// SGen's walk reports no references for a ConditionalWeakTable's array, while to Boehm they are
// ordinary ones. An entry whose key has died has no value.
void HeapCapture::add_ephemerons(MonoArray* table) {
  struct Entry {
    MonoObject* key;
    MonoObject* value;
  };
  const auto* const first =
      reinterpret_cast<const Entry*>(reinterpret_cast<const uint8_t*>(table) + kFirstElementOffset);
  for (const auto [key, value] : std::span(first, mono.array_length(table))) {
    if (key != nullptr && value != nullptr) {
      writer_.add(Ephemeron{address_of(key), address_of(value)});
    }
  }
}

}  // namespace heapbuddy
