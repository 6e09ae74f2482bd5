#pragma once

#include <malloc.h>

#include <atomic>
#include <cstdint>
#include <cstring>

#include "profiler/native/mapping_queue.h"

namespace heapbuddy {

// The module's own use of malloc, which its operator new reports here so that it is counted apart.
class OwnBlocks {
 public:
  // glibc gives a block of this size a mapping of its own, most of which may never be touched.
  static constexpr size_t kLargeBytes = 128 << 10;

  static void report_large_to(MappingQueue& queue) { queue_ = &queue; }

  static void count(void* block, bool is_new) {
    const size_t bytes = malloc_usable_size(block);
    if (bytes < kLargeBytes) {
      small_bytes_.fetch_add(is_new ? bytes : -bytes, std::memory_order_relaxed);
    } else if (MappingQueue* queue = queue_) {
      queue->push({reinterpret_cast<uintptr_t>(block), bytes,
                   is_new ? MappingOwner::kProfiler : MappingOwner::kNone});
    }
  }

  static uint64_t small_bytes() { return small_bytes_; }

 private:
  static inline std::atomic<uint64_t> small_bytes_{0};
  static inline std::atomic<MappingQueue*> queue_{nullptr};
};

}  // namespace heapbuddy
