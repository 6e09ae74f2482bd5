#pragma once

#include <pthread.h>

#include <array>
#include <atomic>
#include <optional>
#include <span>
#include <vector>

#include "profiler/mono/heap_capture.h"
#include "profiler/mono/thread_statics.h"
#include "profiler/support/memory_probe.h"

namespace heapbuddy {

// A dump of SGen's heap in a process that is not being recorded. Mono announced its root ranges
// long ago, so the kind of each root is worked out from its slot. The collector's events are
// subscribed to only for this one collection.
class AttachedCapture final : public HeapCapture {
 public:
  // Throws an Error.
  AttachedCapture(DumpWriter& writer, MonoProfilerHandle events, const RunClock& clock,
                  uint64_t max_content_bytes);

  std::set<ThreadStaticField> thread_static_fields() { return thread_statics_.fields(); }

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

  void observe_collection(const char* reason) override;
  std::vector<RegisteredRange> find_root_ranges() override;

  void on_roots(const WorldStopped& stopped, std::span<const uint8_t* const> slots,
                std::span<MonoObject* const> objects) override;
  void on_object(const WorldStopped& stopped, MonoObject* object, MonoClass* type,
                 bool is_continued, std::span<MonoObject* const> references,
                 std::span<const uintptr_t> offsets) override;

  // The capture whose collection the calling thread is making, or null.
  static AttachedCapture* own();
  void on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_concurrent);
  void note_thread(const MonoObject* thread);
  // The statics of every class and thread, by address.
  std::vector<RegisteredRange> list_candidate_ranges();

  static inline std::atomic<pthread_t> collecting_thread_{};
  static inline AttachedCapture* collecting_ = nullptr;

  MonoProfilerHandle events_;
  const MemoryProbe memory_;
  MonoClass* thread_class_ = nullptr;
  ThreadFields thread_fields_;
  ThreadStatics thread_statics_;

  bool is_in_major_ = false;
  bool has_seen_handles_ = false;
  bool are_handles_pinned_ = false;
  MappedVector<RootSlot> roots_;
  MappedVector<ManagedThread> threads_;
};

}  // namespace heapbuddy
