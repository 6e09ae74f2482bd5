#include "profiler/mono/attached_capture.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "profiler/mono/loaded_vtables.h"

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

template <class T>
T field_at(const MonoObject* object, uint32_t offset) {
  T value;
  std::memcpy(&value, reinterpret_cast<const uint8_t*>(object) + offset, sizeof(value));
  return value;
}

RegisteredRange pseudo_range(uint64_t slot, RootKind kind) { return {{slot, 1, kind, {}, {}}}; }

}  // namespace

AttachedCapture::AttachedCapture(DumpWriter& writer, MonoProfilerHandle events,
                                 const RunClock& clock, uint64_t max_content_bytes)
    : HeapCapture(writer, clock, max_content_bytes), events_(events) {}

AttachedCapture* AttachedCapture::own() {
  return pthread_equal(collecting_thread_, pthread_self()) != 0 ? collecting_ : nullptr;
}

void AttachedCapture::observe_collection(const char* /*reason*/) {
  thread_class_ = mono.class_from_name(mono.get_corlib(), "System.Threading", "InternalThread");
  thread_fields_ = {offset_of(thread_class_, "static_data"), offset_of(thread_class_, "name_chars"),
                    offset_of(thread_class_, "name_length")};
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
  if (event == MONO_GC_EVENT_START && generation > 0 && !is_concurrent && !is_walked_) {
    is_in_major_ = true;
    mono.profiler_set_gc_roots_callback(
        events_, [](MonoProfiler*, uint64_t count, const mono_byte* const* slots,
                    MonoObject* const* objects) {
          if (AttachedCapture* capture = own()) {
            capture->on_roots({}, {slots, count}, {objects, count});
          }
        });
  }
  if (event != MONO_GC_EVENT_END || !std::exchange(is_in_major_, false)) return;
  mono.profiler_set_gc_roots_callback(events_, nullptr);
  on_walk_started({}, std::max(mono.gc_collection_count(0) + mono.gc_collection_count(1), 1) - 1);
  mono.gc_walk_heap(
      0,
      [](MonoObject* object, MonoClass* type, uintptr_t size, uintptr_t count,
         MonoObject** references, uintptr_t* offsets, void* capture) {
        static_cast<AttachedCapture*>(capture)->on_object({}, object, type, size == 0,
                                                          {references, count}, {offsets, count});
        return 0;
      },
      this);
  is_walked_ = true;
}

// A registered root's slot holds its object. For a stack, Mono gives the stack pointer instead. The
// normal handles come in one run, and the pinned ones in a later batch.
void AttachedCapture::on_roots(const WorldStopped& /*stopped*/,
                               std::span<const uint8_t* const> slots,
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

void AttachedCapture::on_object(const WorldStopped& stopped, MonoObject* object, MonoClass* type,
                                bool is_continued, std::span<MonoObject* const> references,
                                std::span<const uintptr_t> offsets) {
  if (type == thread_class_ && !is_continued) note_thread(object);
  HeapCapture::on_object(stopped, object, type, is_continued, references, offsets);
}

void AttachedCapture::note_thread(const MonoObject* thread) {
  const auto [static_data, name, name_length] = thread_fields_;
  ManagedThread noted;
  if (!static_data || !memory_.copy(field_at<uintptr_t>(thread, *static_data),
                                    noted.static_blocks.data(), sizeof(noted.static_blocks))) {
    return;
  }
  if (name && name_length) {
    memory_.copy(field_at<uintptr_t>(thread, *name), noted.name.data(),
                 std::min<size_t>(field_at<uint32_t>(thread, *name_length), noted.name.size() - 1));
  }
  threads_.push_back(noted);
}

std::vector<RegisteredRange> AttachedCapture::list_candidate_ranges() {
  std::vector<RegisteredRange> ranges;
  for (MonoVTable* vtable : loaded_vtables(memory_)) {
    thread_statics_.on_vtable_loaded(vtable);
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
  std::ranges::sort(ranges, {}, [](const RegisteredRange& one) { return one.range.start; });
  return ranges;
}

std::vector<RegisteredRange> AttachedCapture::find_root_ranges() {
  if (roots_.failed() || threads_.failed()) throw std::bad_alloc();
  const std::vector<RegisteredRange> candidates = list_candidate_ranges();
  std::vector<bool> is_used(candidates.size());
  std::vector<RegisteredRange> ranges = {
      pseudo_range(kFinalizerQueueSlot, RootKind::kFinalizerQueue),
      pseudo_range(kCriticalFinalizerQueueSlot, RootKind::kFinalizerQueue),
      pseudo_range(kEphemeronSlot, RootKind::kEphemeron),
      pseudo_range(kStackSlot, RootKind::kStack),
      pseudo_range(kHandleSlot, RootKind::kHandle),
      pseudo_range(kPinnedHandleSlot, RootKind::kPinnedHandle),
      pseudo_range(kRuntimeSlot, RootKind::kRuntime)};
  for (RootSlot root : roots_) {
    const auto next = std::ranges::upper_bound(
        candidates, root.slot, {}, [](const RegisteredRange& one) { return one.range.start; });
    const size_t index = next - candidates.begin() - 1;
    if (next != candidates.begin() &&
        root.slot - candidates[index].range.start < candidates[index].range.bytes) {
      if (!is_used[index]) ranges.push_back(candidates[index]);
      is_used[index] = true;
    } else {
      root.slot = std::min(root.slot, kRuntimeSlot);
    }
    writer_.add(root);
  }
  return ranges;
}

}  // namespace heapbuddy
