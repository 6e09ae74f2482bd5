#include "profiler/mono/boehm/heap_tracer.h"

#include <sys/mman.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstring>
#include <new>

#include "libheapbuddy/base/error.h"
#include "profiler/mono/boehm/suspension.h"
#include "profiler/mono/object_size.h"

namespace heapbuddy {
namespace {

constexpr size_t kReferencesPerBatch = 128;

MonoObject* object_at(uintptr_t address) { return reinterpret_cast<MonoObject*>(address); }

uintptr_t word_at(uintptr_t address) {
  uintptr_t word = 0;
  std::memcpy(&word, reinterpret_cast<const void*>(address), sizeof(word));
  return word;
}

bool is_mapped(uintptr_t start, uintptr_t end) {
  const uintptr_t page = start - start % getpagesize();
  return msync(reinterpret_cast<void*>(page), end - page, MS_ASYNC) == 0 || errno != ENOMEM;
}

// Calls `visit(offset, target)` for each reference that is not null.
template <class Visit>
void for_each_reference(uintptr_t object, const ClassLayout& layout, const Visit& visit) {
  if (layout.reference_offsets.empty()) return;
  const auto visit_from = [&](uintptr_t start) {
    for (const uint32_t offset : layout.reference_offsets) {
      if (const uintptr_t target = word_at(object + start + offset)) visit(start + offset, target);
    }
  };
  if (mono.class_get_rank(layout.type) == 0) return visit_from(0);
  const ObjectSize size = measure_object(object_at(object), layout.type);
  for (uint64_t index = 0; index < size.length; ++index) {
    visit_from(kFirstElementOffset + index * size.element_bytes);
  }
}

}  // namespace

bool is_marked(uint64_t address) {
  // A block with no survivors has been released already, and has no marks to read.
  void* const object = reinterpret_cast<void*>(address);
  return mono.GC_base(object) == object && mono.GC_is_marked(object) != 0;
}

// The collector has taken all of Mono's locks that it needs, and no thread calls Mono under ours.
// While they are held no range of roots is freed, since Mono announces that first.
void HeapTracer::on_stopping() {
  if (stage_ != Stage::kWaiting) return;
  stage_ = Stage::kStopping;
  roots_lock_ = roots_.lock();
  layouts_lock_ = layouts_.lock();
  start_noting_stack_depths(address_of(this + 1));
}

void HeapTracer::on_stopped() {
  if (stage_ != Stage::kStopping) return;
  stage_ = Stage::kStopped;
  stack_depths_ = finish_noting_stack_depths();
}

void HeapTracer::on_marked(const WorldStopped& stopped, uint64_t collection) {
  if (stage_ != Stage::kStopped) return;
  stage_ = Stage::kTraced;
  roots_.for_each(roots_lock_, [&](const RootRange& range) { scan_roots(stopped, range); });
  follow_references(rooted_);
  observer_.on_walk_started(stopped, collection);
  rooted_.for_each([&](uintptr_t object) { show_object(stopped, object); });
}

// Boehm does not list its finalizer queue. An object is taken to be in it if the queue is not
// empty, and the object has a finalizer and no path from a root.
void HeapTracer::on_reclaimed(const WorldStopped& stopped, const ObjectTracker& tracker,
                              const Usage& usage) {
  if (stage_ != Stage::kTraced) return;
  stage_ = Stage::kDone;
  tracker.for_each_survivor(stopped, usage.allocated_bytes,
                            [&](const TrackedObject& object, uint8_t) {
                              reach(object.address, unrooted_);
                              follow_references(unrooted_);
                            });
  const bool has_queue = mono.gc_pending_finalizers() != 0;
  unrooted_.for_each([&](uintptr_t object) {
    if (has_queue && layout_of(object).has_finalizer) {
      show_root(stopped, kFinalizerQueueSlot, object);
    }
  });
  unrooted_.for_each([&](uintptr_t object) { show_object(stopped, object); });
  observer_.on_walk_finished(stopped, tracker, usage);
}

void HeapTracer::unlock() {
  roots_lock_ = {};
  layouts_lock_ = {};
  if (stage_ != Stage::kDone) stage_ = Stage::kWaiting;
}

void HeapTracer::require_complete() const {
  if (rooted_.failed() || unrooted_.failed() || pending_.failed()) throw std::bad_alloc();
  if (stage_ != Stage::kDone) throw Error("Boehm made no full collection; it may be disabled");
}

const ClassLayout& HeapTracer::layout_of(uintptr_t object) const {
  return *layouts_.find(layouts_lock_, object_at(object)->vtable);
}

// A thread may have been stopped before it gave a new array or string its length.
bool HeapTracer::is_object(uintptr_t address) const {
  if (address == 0 || !is_marked(address)) return false;
  MonoObject* const object = object_at(address);
  const ClassLayout* const layout = layouts_.find(layouts_lock_, object->vtable);
  if (layout == nullptr) return false;
  const ObjectSize size = measure_object(object, layout->type);
  return size.bytes >= sizeof(MonoObject) && size.length <= size.bytes &&
         mono.GC_base(object_at(address + size.bytes - 1)) == object;
}

bool HeapTracer::reach(uintptr_t address, AddressSet& found) {
  if (found.contains(address) || (&found != &rooted_ && rooted_.contains(address))) return true;
  if (!is_object(address)) return false;
  found.insert(address);
  if (!found.failed()) pending_.push_back(address);
  return true;
}

void HeapTracer::follow_references(AddressSet& found) {
  while (!pending_.empty()) {
    const uintptr_t object = pending_[pending_.size() - 1];
    pending_.truncate(pending_.size() - 1);
    for_each_reference(object, layout_of(object),
                       [&](uintptr_t /*offset*/, uintptr_t target) { reach(target, found); });
  }
}

// Only a stack's words may point into the middle of an object.
void HeapTracer::scan_roots(const WorldStopped& stopped, const RootRange& range) {
  const bool is_stack = range.kind == RootKind::kStack;
  const uintptr_t end = range.start + range.bytes;
  uintptr_t slot = range.start;
  if (is_stack) {
    const auto depth = std::ranges::lower_bound(stack_depths_, range.start);
    slot = depth != stack_depths_.end() ? *depth : end;
  }
  slot += -slot % sizeof(void*);
  if (slot + sizeof(void*) > end || !is_mapped(slot, end)) return;
  for (; slot + sizeof(void*) <= end; slot += sizeof(void*)) {
    const uintptr_t word = word_at(slot);
    const uintptr_t object = address_of(mono.GC_base(object_at(word)));
    if ((is_stack || object == word) && reach(object, rooted_)) show_root(stopped, slot, object);
  }
}

void HeapTracer::show_root(const WorldStopped& stopped, uintptr_t slot, uintptr_t object) {
  observer_.on_roots(stopped, std::array{reinterpret_cast<const uint8_t*>(slot)},
                     std::array{object_at(object)});
}

void HeapTracer::show_object(const WorldStopped& stopped, uintptr_t address) {
  const ClassLayout& layout = layout_of(address);
  std::array<MonoObject*, kReferencesPerBatch> targets;  // NOLINT(*-member-init): filled as used
  std::array<uintptr_t, kReferencesPerBatch> offsets;    // NOLINT(*-member-init)
  size_t count = 0;
  bool is_continued = false;
  const auto show_batch = [&] {
    observer_.on_object(stopped, object_at(address), layout.type, is_continued,
                        std::span(targets).first(count), std::span(offsets).first(count));
    is_continued = true;
    count = 0;
  };
  for_each_reference(address, layout, [&](uintptr_t offset, uintptr_t target) {
    if (count == kReferencesPerBatch) show_batch();
    targets[count] = object_at(target);
    offsets[count++] = offset;
  });
  show_batch();
}

}  // namespace heapbuddy
