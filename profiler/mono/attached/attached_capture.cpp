#include "profiler/mono/attached/attached_capture.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "profiler/mono/classes/loaded_vtables.h"

namespace heapbuddy {
namespace {

// The roots of one kind share a pseudo-address, so that they need only one range.
constexpr uint64_t kStackSlot = kLastPseudoSlot + 1;
constexpr uint64_t kHandleSlot = kLastPseudoSlot + 2;
constexpr uint64_t kPinnedHandleSlot = kLastPseudoSlot + 3;
constexpr uint64_t kRuntimeSlot = kLastPseudoSlot + 4;

// A GC handle's slot holds its object's address with these bits set.
constexpr uintptr_t kHandleTag = 3;
constexpr uintptr_t kAlignmentBits = 7;
constexpr size_t kRootsPerBatch = 32;
constexpr size_t kFirstStaticBlockBytes = 1024;  // each is four times the one before

std::optional<uint32_t> offset_of(MonoClass* type, const char* name) {
  MonoClassField* const field =
      type != nullptr ? mono.class_get_field_from_name(type, name) : nullptr;
  return field != nullptr ? std::optional(mono.field_get_offset(field)) : std::nullopt;
}

}  // namespace

AttachedCapture::AttachedCapture(HeapDump& dump, DumpWriter& writer, ClassCatalog& classes,
                                 MonoProfilerHandle events, const RunClock& clock)
    : dump_(dump), writer_(writer), classes_(classes), events_(events), clock_(clock) {
  if (!memory_) throw SystemError("cannot open a pipe", errno);
}

AttachedCapture* AttachedCapture::own() {
  return pthread_equal(collecting_thread_, pthread_self()) != 0 ? collecting_ : nullptr;
}

void AttachedCapture::collect() {
  for (MonoVTable* vtable : loaded_vtables(memory_)) classes_.on_vtable_loaded(vtable);
  if (MonoClass* proxy = mono.class_from_name(mono.get_corlib(), "System.Runtime.Remoting.Proxies",
                                              "TransparentProxy")) {
    classes_.expect_unlisted(proxy);
  }
  thread_class_ = mono.class_from_name(mono.get_corlib(), "System.Threading", "InternalThread");
  thread_fields_ = {offset_of(thread_class_, "static_data"), offset_of(thread_class_, "name_chars"),
                    offset_of(thread_class_, "name_length")};
  dump_.take(false, [this](Trace& trace) { pause(trace); });
  if (!writer_.failed()) write_roots();
  dump_.describe();
}

void AttachedCapture::pause(Trace& trace) {
  trace_ = &trace;
  collecting_ = this;
  collecting_thread_ = pthread_self();
  mono.profiler_set_gc_event_callback(
      events_, [](MonoProfiler*, MonoProfilerGCEvent event, uint32_t generation, mono_bool flag) {
        // On START and END, SGen's "is serial" means the opposite.
        if (AttachedCapture* capture = own()) capture->on_event(event, generation, flag != 0);
      });
  mono.gc_collect(mono.gc_max_generation());
  mono.profiler_set_gc_event_callback(events_, nullptr);
  collecting_thread_ = {};
}

// The pause may finish a concurrent major before the requested one, and hold a minor after it.
void AttachedCapture::on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_concurrent) {
  if (event == MONO_GC_EVENT_START && generation > 0 && !is_concurrent && !trace_->has_begun()) {
    is_in_major_ = true;
    has_seen_handles_ = are_handles_pinned_ = false;
    roots_.clear();
    mono.profiler_set_gc_roots_callback(
        events_, [](MonoProfiler*, uint64_t count, const mono_byte* const* slots,
                    MonoObject* const* objects) {
          if (AttachedCapture* capture = own()) {
            capture->on_roots({slots, count}, {objects, count});
          }
        });
  }
  if (event != MONO_GC_EVENT_END || !std::exchange(is_in_major_, false)) return;
  mono.profiler_set_gc_roots_callback(events_, nullptr);
  begin_trace();
}

// Mono keeps every thread's object in a table of roots.
void AttachedCapture::begin_trace() {
  constexpr uint64_t kBytesPerObject = 48;
  const RootRegistry::Locked ranges(no_ranges_);
  const ClassCatalog::Lock locked = classes_.try_lock();
  if (!locked) return;
  collection_ = std::max(mono.gc_collection_count(0) + mono.gc_collection_count(1), 1) - 1;
  time_us_ = clock_.now_us();
  const TracedHeap::Parts parts{*this, ranges, classes_, locked, nullptr};
  threads_.clear();
  ReadablePages pages;
  for (const RootSlot& root : roots_) {
    if (root.slot == kStackSlot || root.target % kWordBytes != 0 || !pages.contains(root.target)) {
      continue;
    }
    const ClassCatalog::Vtable* const vtable = classes_.find(locked, read_at(root.target));
    if (vtable != nullptr && vtable->layout->mono_class == thread_class_) note_thread(root.target);
  }
  const uint64_t heap_bytes = mono.gc_get_heap_size();
  trace_->begin({heap_bytes / kBytesPerObject, heap_bytes}, [&](ByteBuffer& result) {
    TracedHeap heap(parts);
    return !heap.failed() && dump_.write(&heap, result);
  });
}

void AttachedCapture::find_roots(const RootRegistry::Locked& /*ranges*/, TracedHeap& heap) const {
  for (const RootSlot& root : roots_) heap.add_root(root.slot, root.target);
}

// A registered root's slot holds its object. For a stack, Mono gives the stack pointer instead. The
// normal handles come in one run, and the pinned ones in a later batch.
void AttachedCapture::on_roots(std::span<const uint8_t* const> slots,
                               std::span<MonoObject* const> objects) {
  for (size_t i = 0; i < slots.size(); ++i) {
    RootSlot root{address_of(slots[i]), address_of(objects[i])};
    if (root.slot > kLastPseudoSlot) {
      const uintptr_t word = *reinterpret_cast<const uintptr_t*>(slots[i]);
      const bool is_handle = word == (root.target | kHandleTag);
      are_handles_pinned_ |= has_seen_handles_ && !is_handle;
      has_seen_handles_ |= is_handle;
      if (is_handle) {
        root.slot = are_handles_pinned_ ? kPinnedHandleSlot : kHandleSlot;
      } else if ((word & ~kAlignmentBits) != root.target) {
        root.slot = kStackSlot;
      }
    } else if (root.slot > kEphemeronSlot) {
      root.slot = kRuntimeSlot;
    }
    roots_.push_back(root);
  }
  are_handles_pinned_ |= has_seen_handles_ && slots.size() < kRootsPerBatch;
}

void AttachedCapture::note_thread(uintptr_t thread) {
  const auto [static_data, name, name_length] = thread_fields_;
  ManagedThread noted;
  if (!static_data || !memory_.copy(read_at(thread + *static_data), noted.static_blocks.data(),
                                    sizeof(noted.static_blocks))) {
    return;
  }
  if (name && name_length) {
    memory_.copy(read_at(thread + *name), noted.name.data(),
                 std::min<size_t>(read_at<uint32_t>(thread + *name_length), noted.name.size() - 1));
  }
  threads_.push_back(noted);
}

std::vector<AttachedCapture::StaticRange> AttachedCapture::list_candidate_ranges() {
  std::vector<StaticRange> ranges;
  for (MonoVTable* vtable : loaded_vtables(memory_)) {
    if (const void* data = mono.vtable_get_static_field_data(vtable)) {
      const auto bytes = static_cast<uint64_t>(mono.class_data_size(mono.vtable_class(vtable)));
      ranges.push_back({{address_of(data), bytes, RootKind::kStatic, {}, {}}, vtable});
    }
  }
  for (const ManagedThread& thread : threads_) {
    for (size_t index = 0; index < kStaticBlocks; ++index) {
      if (thread.static_blocks[index] == 0) continue;
      ranges.push_back({{thread.static_blocks[index],
                         kFirstStaticBlockBytes << 2 * index,
                         RootKind::kThreadStatic,
                         thread.name.data(),
                         {}}});
    }
  }
  std::ranges::sort(ranges, {}, [](const StaticRange& one) { return one.range.start; });
  return ranges;
}

void AttachedCapture::write_roots() {
  if (roots_.failed() || threads_.failed()) throw std::bad_alloc();
  const std::vector<StaticRange> candidates = list_candidate_ranges();
  std::vector<bool> is_used(candidates.size());
  using enum RootKind;
  for (const auto& [slot, kind] : std::initializer_list<std::pair<uint64_t, RootKind>>{
           {kFinalizerQueueSlot, kFinalizerQueue},
           {kCriticalFinalizerQueueSlot, kFinalizerQueue},
           {kEphemeronSlot, kEphemeron},
           {kStackSlot, kStack},
           {kHandleSlot, kHandle},
           {kPinnedHandleSlot, kPinnedHandle},
           {kRuntimeSlot, kRuntime}}) {
    dump_.add_range({slot, 1, kind, {}, {}}, nullptr);
  }
  for (RootSlot root : roots_) {
    const auto next = std::ranges::upper_bound(
        candidates, root.slot, {}, [](const StaticRange& one) { return one.range.start; });
    const size_t index = next - candidates.begin() - 1;
    if (next != candidates.begin() &&
        root.slot - candidates[index].range.start < candidates[index].range.bytes) {
      if (!is_used[index]) dump_.add_range(candidates[index].range, candidates[index].statics);
      is_used[index] = true;
    } else {
      root.slot = std::min(root.slot, kRuntimeSlot);
    }
    writer_.add(root);
  }
}

}  // namespace heapbuddy
