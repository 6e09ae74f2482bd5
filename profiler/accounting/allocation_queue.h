#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>
#include <utility>

#include "profiler/accounting/tracked_object.h"
#include "profiler/support/semaphore.h"

namespace heapbuddy {

struct AllocationChunk {
  static constexpr size_t kBytes = size_t{32} << 10;
  static constexpr size_t kCapacity = (kBytes - 24) / sizeof(NewObject);

  std::atomic<AllocationChunk*> next;
  std::atomic<size_t> published;
  bool is_trimmed;  // while it is spare: all but its first page has gone back to the kernel
  std::array<NewObject, kCapacity> entries;
};
static_assert(sizeof(AllocationChunk) <= AllocationChunk::kBytes);

// Spare chunks for all threads, so that memory follows what is queued, not each thread's peak.
// Lock-free: a pause gives chunks back while a suspended thread is halfway through taking one.
class ChunkPool {
 public:
  // `consumer` is woken when many chunks are in use, as they are under a large nursery.
  explicit ChunkPool(Semaphore& consumer, size_t page_bytes = getpagesize())
      : consumer_(consumer), page_bytes_(page_bytes) {}

  AllocationChunk* take();  // throws std::bad_alloc
  void give_back(AllocationChunk* chunk);

  bool is_backlogged() const { return in_use_ >= wake_at_; }

  // The consumer calls this after it has drained every queue.
  void note_drained() { wake_at_ = in_use_ + kBacklogChunks; }
  // Gives the kernel the memory of all spare chunks but `kept`, if a chunk is more than a page.
  void trim(size_t kept = kBacklogChunks);

  size_t memory_bytes() const { return resident_ * AllocationChunk::kBytes; }

 private:
  // The backlog that wakes the consumer. A default nursery fills fewer chunks than this.
  static constexpr size_t kBacklogChunks = 128;

  AllocationChunk* map_chunks();
  AllocationChunk* pop();
  void push(AllocationChunk* chunk);

  Semaphore& consumer_;
  const size_t page_bytes_;
  // The top chunk's page number in the low bits. The high bits count changes, which prevents ABA.
  std::atomic<uint64_t> top_{0};
  std::atomic<size_t> resident_{0};
  std::atomic<size_t> in_use_{0};
  std::atomic<size_t> wake_at_{kBacklogChunks};
};

// One thread's allocations, on their way to the object tracker. The producer never waits and may be
// suspended at any instruction; consumers take turns under the Accounting's lock.
//
// Most objects take one entry, and lie in the region of the latest long one. The others take three:
// one without a size, then the address and the size. When allocations are traced, an object with no
// address is a time stamp for those after it, with the time as its size.
class AllocationQueue {
 public:
  explicit AllocationQueue(ChunkPool& pool) : pool_(pool), tail_(pool.take()), head_(tail_) {}

  // For an object that stands for itself and has its size.
  [[gnu::always_inline]] void push(uint64_t address, uint64_t size, ContextId context) {
    const size_t count = tail_->published.load(std::memory_order_relaxed);
    if (address - tail_region_ >= NewObject::kRegionBytes ||
        size > NewObject::kMaxWords * kWordBytes || count == AllocationChunk::kCapacity)
        [[unlikely]] {
      return push_long({address, size, context});
    }
    tail_->entries[count] = NewObject(address, size, context);
    tail_->published.store(count + 1, std::memory_order_release);
  }
  void push_long(const TrackedObject& object);

  // Calls `take(objects, region)` and `take_long(object)` for the oldest entries of one chunk. True
  // if the producer has gone on to another.
  template <class Take, class TakeLong>
  bool pop(Take take, TakeLong take_long) {
    // `next` is set after the chunk's last entry is published, so it is read first.
    AllocationChunk* const next = head_->next.load(std::memory_order_acquire);
    const NewObject* entry = head_->entries.data() + popped_;
    popped_ = head_->published.load(std::memory_order_acquire);
    const NewObject* const end = head_->entries.data() + popped_;
    while (entry != end) {
      const NewObject* const first = entry;
      while (entry != end && entry->size_in_words() != 0) ++entry;
      if (entry != first) take(std::span(first, entry), head_region_);
      if (entry == end) break;
      const TrackedObject object = read_long(entry);
      head_region_ = NewObject::region_of(object.address);
      take_long(object);
      entry += kLongEntries;
    }
    if (next == nullptr) return false;
    pool_.give_back(std::exchange(head_, next));
    popped_ = 0;
    return true;
  }

 private:
  static constexpr size_t kLongEntries = 3;

  static TrackedObject read_long(const NewObject* entries);
  void extend();

  ChunkPool& pool_;
  AllocationChunk* tail_;
  uint64_t tail_region_ = 0;
  alignas(64) AllocationChunk* head_;
  uint64_t head_region_ = 0;
  size_t popped_ = 0;
};

}  // namespace heapbuddy
