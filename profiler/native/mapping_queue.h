#pragma once

#include <sys/mman.h>

#include <atomic>
#include <cstdint>
#include <cstring>
#include <new>
#include <optional>

#include "libheapbuddy/format/resource_records.h"
#include "profiler/support/semaphore.h"

namespace heapbuddy {

// Whose a range of anonymous memory is.
enum class MappingOwner : uint8_t {
  kNone,
  kCollector,
  kCode,
  kMalloc,
  kLibrary,
  kStack,
  kProfiler
};

// A range that now belongs to `owner`, whatever was there. kNone is an munmap or a file.
struct MappingEvent {
  uintptr_t start = 0;
  uint64_t bytes = 0;
  MappingOwner owner = MappingOwner::kNone;
  SiteId site = 0;                     // of a library's
  TypeId finalizer_type = UINT32_MAX;  // if a finalizer did it
  // An mremap is two events with the same ticket. The second counts only if the first was of
  // anonymous memory.
  uint32_t ticket = 0;
};

// Carries mappings from any thread to the monitor. The collector maps and unmaps while the world is
// stopped, so pushing never waits. A range is pushed after it is mapped and before it is unmapped,
// which keeps the order right when another thread gets the same addresses.
class MappingQueue {
 public:
  static constexpr size_t kCapacity = 65'536;

  // `consumer` is woken well before the queue is full.
  explicit MappingQueue(Semaphore& consumer) : consumer_(consumer) {
    constexpr size_t kBytes = kCapacity * sizeof(Slot);
    void* const memory =
        mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (memory == MAP_FAILED) throw std::bad_alloc();
    slots_ = static_cast<Slot*>(memory);
    push({reinterpret_cast<uintptr_t>(memory), kBytes, MappingOwner::kProfiler});
  }

  void push(const MappingEvent& event) {
    uint64_t position = pushed_.load();
    do {
      if (position >= popped_.load() + kCapacity) {
        has_overflowed_ = true;
        return;
      }
    } while (!pushed_.compare_exchange_weak(position, position + 1));
    Slot& slot = slots_[position % kCapacity];
    slot.event = event;
    slot.turn.store(position + 1, std::memory_order_release);
    if (position % (kCapacity / 16) == kCapacity / 16 - 1) consumer_.post();
  }

  // For one thread at a time. It stops at an event that is still being pushed.
  std::optional<MappingEvent> pop() {
    const Slot& slot = slots_[popped_ % kCapacity];
    if (slot.turn.load(std::memory_order_acquire) != popped_ + 1) return std::nullopt;
    const MappingEvent event = slot.event;
    ++popped_;
    return event;
  }

  bool has_overflowed() const { return has_overflowed_; }

 private:
  struct Slot {
    std::atomic<uint64_t> turn;
    MappingEvent event;
  };

  Semaphore& consumer_;
  Slot* slots_;
  std::atomic<uint64_t> pushed_{0};
  std::atomic<uint64_t> popped_{0};
  std::atomic<bool> has_overflowed_{false};
};

}  // namespace heapbuddy
