#pragma once

#include <unistd.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <span>

#include "profiler/accounting/tracked_object.h"
#include "profiler/support/semaphore.h"

namespace heapbuddy {

struct AllocationChunk {
  static constexpr size_t kBytes = size_t{32} << 10;
  static constexpr size_t kCapacity = (kBytes - 24) / sizeof(TrackedObject);

  std::atomic<AllocationChunk*> next;
  std::atomic<size_t> published;
  bool is_trimmed;  // while it is spare: all but its first page has gone back to the kernel
  std::array<TrackedObject, kCapacity> objects;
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
  static constexpr size_t kBacklogChunks = 256;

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
// suspended at any instruction; consumers take turns under the Accounting's lock. When allocations
// are traced, an entry with no address is a time stamp for those after it, with the time as its
// size.
class AllocationQueue {
 public:
  explicit AllocationQueue(ChunkPool& pool) : pool_(pool), tail_(pool.take()), head_(tail_) {}

  // The entry is written in place: building it apart and copying it stalls the processor.
  void push(uint64_t address, uint64_t size, Weighting weighting, bool is_unsized,
            ContextId context) {
    size_t count = tail_->published.load(std::memory_order_relaxed);
    if (count == AllocationChunk::kCapacity) [[unlikely]] {
      extend();
      count = 0;
    }
    TrackedObject& object = tail_->objects[count];
    object.address = address;
    object.weighting = weighting;
    object.is_unsized = is_unsized;
    object.set_size(size);
    object.context = context;
    object.birth_step = 0;  // with the whole word stored, it need not be loaded
    tail_->published.store(count + 1, std::memory_order_release);
  }

  // The oldest objects not yet popped; empty only if there are none.
  std::span<const TrackedObject> front();

  // True if that finished a chunk.
  bool pop(size_t count) { return (popped_ += count) == AllocationChunk::kCapacity; }

 private:
  void extend();

  ChunkPool& pool_;
  AllocationChunk* tail_;
  alignas(64) AllocationChunk* head_;
  size_t popped_ = 0;
};

}  // namespace heapbuddy
