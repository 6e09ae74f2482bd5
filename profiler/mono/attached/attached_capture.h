#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "profiler/mono/heap/heap_dump.h"
#include "profiler/support/clock.h"
#include "profiler/support/memory_probe.h"

namespace heapbuddy {

// A dump of SGen's heap in a process that is not being recorded. Mono announced its root ranges
// long ago, so the kind of each root is worked out from its slot. The collector's events are
// subscribed to only for this one collection.
class AttachedCapture final : private StillHeap {
 public:
  // Throws an Error.
  AttachedCapture(HeapDump& dump, DumpWriter& writer, ClassCatalog& classes,
                  MonoProfilerHandle events, const RunClock& clock);

  // On a thread that Mono knows, with unloads held off. Throws an Error.
  void collect();

  uint64_t collection() const { return collection_; }
  uint64_t time_us() const { return time_us_; }

 private:
  // A thread's statics lie in up to this many blocks. The first starts with the addresses of all.
  static constexpr size_t kStaticBlocks = 8;

  struct ManagedThread {
    std::array<uintptr_t, kStaticBlocks> static_blocks{};
    std::array<char, 128> name{};
  };

  // Offsets in System.Threading.InternalThread.
  struct ThreadFields {
    std::optional<uint32_t> static_data;
    std::optional<uint32_t> name;
    std::optional<uint32_t> name_length;
  };

  struct StaticRange {
    RootRange range;
    MonoVTable* statics = nullptr;  // a class's; null for a thread's
  };

  void find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const override;
  bool is_all_kept() const override { return true; }

  void pause(Trace& trace);
  void on_roots(std::span<const uint8_t* const> slots, std::span<MonoObject* const> objects);
  void begin_trace();
  void write_roots();

  // The capture whose collection the calling thread is making, or null.
  static AttachedCapture* own();
  void on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_concurrent);
  void note_thread(uintptr_t thread);
  // The statics of every class and thread, by address.
  std::vector<StaticRange> list_candidate_ranges();

  static inline std::atomic<pthread_t> collecting_thread_{};
  static inline AttachedCapture* collecting_ = nullptr;

  HeapDump& dump_;
  DumpWriter& writer_;
  ClassCatalog& classes_;
  MonoProfilerHandle events_;
  const RunClock& clock_;
  RootRegistry no_ranges_;
  const MemoryProbe memory_;
  MonoClass* thread_class_ = nullptr;
  ThreadFields thread_fields_;
  Trace* trace_ = nullptr;
  uint64_t collection_ = 0;
  uint64_t time_us_ = 0;

  bool is_in_major_ = false;
  bool has_seen_handles_ = false;
  bool are_handles_pinned_ = false;
  MappedVector<RootSlot> roots_;
  MappedVector<ManagedThread> threads_;
};

}  // namespace heapbuddy
