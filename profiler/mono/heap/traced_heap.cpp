#include "profiler/mono/heap/traced_heap.h"

#include <array>
#include <utility>

namespace heapbuddy {
namespace {

// It is made at load and never destroyed, as a trace may neither allocate nor lose it at exit.
const ClassCatalog::Vtable kNoVtable{new ClassLayout("", "", nullptr, false), {}, nullptr};

}  // namespace

TracedHeap::TracedHeap(const Parts& parts) : parts_(parts) {
  parts.heap.find_roots(parts.ranges, *this);
  follow_weak_entries();
  if (parts.accounting != nullptr && parts.heap.is_all_kept()) add_kept_objects();
  weak_entries_.truncate(followed_entries_);
  std::ranges::sort(weak_entries_, {}, [](WeakEntry one) { return std::pair(one.key, one.value); });
  if (failed()) return;
  pending_ = {};
  objects_.number();
}

bool TracedHeap::failed() const {
  return has_failed_ || objects_.failed() || roots_.failed() || pending_.failed() ||
         weak_entries_.failed() || total_.objects > kMaxObjects || !objects_.has_slots();
}

// A vtable starts with its class.
const ClassCatalog::Vtable* TracedHeap::find_vtable(uintptr_t word) {
  const ClassCatalog::Vtable* const listed = parts_.classes.find(parts_.classes_lock, word);
  const ClassCatalog::Vtable& unlisted = parts_.classes.unlisted();
  if (listed != nullptr || unlisted.layout == nullptr || word % kWordBytes != 0) return listed;
  const bool is_unlisted = ReadablePages::kernel_can_read(word / ReadablePages::kPageBytes) &&
                           read_at(word) == address_of(unlisted.layout->mono_class);
  return is_unlisted ? &unlisted : nullptr;
}

// SGen sweeps during a pause too, and a stale word on a stack may have led to a dead object.
TracedHeap::Object TracedHeap::vanished(uint64_t address) {
  fail();
  return {address, &kNoVtable, {sizeof(MonoObject)}};
}

ObjectSize TracedHeap::size_of(uint64_t address, const ClassLayout& layout) {
  auto* const object = reinterpret_cast<MonoObject*>(address);
  if (layout.kind == ClassKind::kInstance) return {layout.fixed_bytes};
  if (layout.kind == ClassKind::kString) {
    const uint64_t length = read_at<uint32_t>(address + sizeof(MonoObject));
    return {kStringShape.fixed_bytes + length * sizeof(char16_t)};
  }
  const bool has_bounds = read_at(address + sizeof(MonoObject)) != 0;
  if (has_bounds) return measure_object(object, layout.mono_class);
  const uint64_t length = mono.array_length(reinterpret_cast<MonoArray*>(object));
  return {kFirstElementOffset + length * layout.element_bytes, length, layout.element_bytes};
}

TracedHeap::Object TracedHeap::probe(uint64_t address) {
  if (address % kWordBytes != 0 || !pages_.contains(address)) return {};
  const ClassCatalog::Vtable* const vtable = vtable_at(address);
  if (vtable == nullptr) {
    pages_.forget(address);
    return {};
  }
  const ClassLayout& layout = *vtable->layout;
  if (layout.fixed_bytes < sizeof(MonoObject) || !pages_.contains(address, layout.fixed_bytes)) {
    return {};
  }
  const ObjectSize size = size_of(address, layout);
  const bool is_read_whole =
      !layout.references.empty() || layout.is_ephemeron_table || size.bytes < kUntouchedObjectBytes;
  const bool is_whole = size.bytes <= kMaxObjectBytes && size.length <= size.bytes &&
                        (is_read_whole ? pages_.contains(address, size.bytes)
                                       : pages_.contains(address + size.bytes - 1)) &&
                        parts_.heap.has_object(address, size.bytes);
  return is_whole ? Object{address, vtable, size} : Object{};
}

// Mono registers every range of roots, but scans a thread's stack for longer than that lasts.
RootLabel TracedHeap::label_at(uint64_t slot) const {
  if (slot == kNoPathSlot) return {RootKind::kRuntime, nullptr, kNoPathRoot};
  const RegisteredRange* const range = parts_.ranges.around(slot);
  if (range == nullptr) return {RootKind::kStack, nullptr, ""};
  if (range->kind == RootKind::kRuntime) return {range->kind, nullptr, range->text()};
  const auto* const owner = parts_.classes.find(parts_.classes_lock, address_of(range->statics));
  if (owner == nullptr) return {range->kind, nullptr, ""};
  const std::vector<HeapField>& fields = owner->layout->statics;
  const auto field = std::ranges::lower_bound(fields, slot - range->start, {}, &HeapField::offset);
  const bool is_named = field != fields.end() && field->offset == slot - range->start;
  return {range->kind, owner->layout, is_named ? std::string_view(field->name) : ""};
}

void TracedHeap::add_root(uint64_t slot, uint64_t address) {
  const HeapHandle object = reach(address);
  if (object != AddressSet::kNoSlot) roots_.push_back({slot, object});
}

HeapHandle TracedHeap::reach(uint64_t address) {
  if (const HeapHandle known = handle_of(address); known != AddressSet::kNoSlot) return known;
  const Object object = probe(address);
  if (!object) return AddressSet::kNoSlot;
  objects_.insert(address);
  if (!objects_.has_slots()) return AddressSet::kNoSlot;
  const HeapHandle handle = handle_of(address);
  if (handle == AddressSet::kNoSlot) return handle;
  total_ += {1, aligned_size(object.size.bytes)};
  if (!object.layout().references.empty()) pending_.push_back(handle);
  // An entry whose key has died has no value.
  for (uint64_t index = 0; object.layout().is_ephemeron_table && index < object.size.length;
       ++index) {
    const auto entry =
        read_at<WeakEntry>(address + kFirstElementOffset + index * sizeof(WeakEntry));
    if (entry.key != 0 && entry.value != 0) weak_entries_.push_back(entry);
  }
  return handle;
}

// A target waits in a ring while its memory is fetched.
[[gnu::flatten]] void TracedHeap::follow_references() {
  constexpr size_t kRingSize = 16;
  std::array<uint64_t, kRingSize> ring{};
  size_t added = 0;
  size_t taken = 0;
  while (!pending_.empty() || taken != added) {
    if (pending_.empty()) {
      reach(ring[taken++ % kRingSize]);
      continue;
    }
    const HeapHandle holder = *(pending_.end() - 1);
    pending_.truncate(pending_.size() - 1);
    for_each_reference(object_at(objects_.address_at(holder)),
                       [&](const HeapField& /*field*/, uint64_t /*offset*/, uint64_t target) {
                         if (added - taken == kRingSize) reach(ring[taken++ % kRingSize]);
                         __builtin_prefetch(reinterpret_cast<const void*>(target));
                         ring[added++ % kRingSize] = target;
                       });
  }
}

// A value may lead to another entry's key, so the entries are passed over until none is new.
void TracedHeap::follow_weak_entries() {
  follow_references();
  for (size_t before = SIZE_MAX; std::exchange(before, followed_entries_) != followed_entries_;) {
    for (size_t index = followed_entries_; index < weak_entries_.size(); ++index) {
      const WeakEntry entry = weak_entries_[index];
      if (!objects_.contains(entry.key)) continue;
      std::swap(weak_entries_[index], weak_entries_[followed_entries_++]);
      reach(entry.value);
      follow_references();
    }
  }
}

// Boehm does not list its finalizer queue. An object is taken to be in it if the queue is not
// empty, and the object has a finalizer and no path from a root.
void TracedHeap::add_kept_objects() {
  const auto add_unreached = [&](PseudoSlot slot) {
    parts_.accounting->tracker.for_each(0, [&](const TrackedObject& tracked, uint8_t /*band*/) {
      if (objects_.contains(tracked.address)) return;
      const Object object = probe(tracked.address);
      if (!object || (slot != kNoPathSlot && !object.layout().has_finalizer)) return;
      add_root(slot, tracked.address);
      if (slot == kNoPathSlot) follow_references();
    });
    follow_weak_entries();
  };
  if (mono.gc_pending_finalizers() != 0) add_unreached(kFinalizerQueueSlot);
  add_unreached(kNoPathSlot);
}

}  // namespace heapbuddy
