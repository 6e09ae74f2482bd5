#include "profiler/accounting/allocation_queue.h"

#include <sys/mman.h>

#include <algorithm>
#include <new>
#include <utility>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {
namespace {

constexpr unsigned kPageBits = 12;
constexpr uint64_t kChangeUnit = uint64_t{1} << (48 - kPageBits);

AllocationChunk* chunk_in(uint64_t top) {
  return reinterpret_cast<AllocationChunk*>((top % kChangeUnit) << kPageBits);
}

uint64_t replacing(uint64_t top, AllocationChunk* chunk) {
  return (top - top % kChangeUnit + kChangeUnit) | reinterpret_cast<uintptr_t>(chunk) >> kPageBits;
}

}  // namespace

AllocationChunk* ChunkPool::take() {
  AllocationChunk* chunk = pop();
  if (chunk == nullptr) chunk = map_chunks();
  if (std::exchange(chunk->is_trimmed, false)) ++resident_;
  chunk->next.store(nullptr, std::memory_order_relaxed);
  chunk->published.store(0, std::memory_order_relaxed);
  if (++in_use_ >= wake_at_) consumer_.post();
  return chunk;
}

// A 64 kB page holds two chunks, and the second becomes a spare.
AllocationChunk* ChunkPool::map_chunks() {
  const size_t count = std::max<size_t>(page_bytes_ / AllocationChunk::kBytes, 1);
  auto* const memory =
      static_cast<char*>(mmap(nullptr, count * AllocationChunk::kBytes, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0));
  if (memory == MAP_FAILED) throw std::bad_alloc();
  resident_ += count;
  const auto create = [&](size_t index) {
    auto* const chunk = new (memory + index * AllocationChunk::kBytes) AllocationChunk;
    chunk->is_trimmed = false;
    return chunk;
  };
  for (size_t index = 1; index < count; ++index) push(create(index));
  return create(0);
}

void ChunkPool::give_back(AllocationChunk* chunk) {
  --in_use_;
  push(chunk);
}

void ChunkPool::trim(size_t kept) {
  if (resident_ <= in_use_ + 2 * kept || page_bytes_ >= AllocationChunk::kBytes) return;
  MappedVector<AllocationChunk*> spares;
  while (spares.prepare(1) != nullptr) {
    AllocationChunk* const chunk = pop();
    if (chunk == nullptr) break;
    spares.push_back(chunk);
  }
  // Resident chunks are pushed last, so that they are taken first.
  std::partition(spares.begin(), spares.end(), [](auto* chunk) { return chunk->is_trimmed; });
  for (size_t index = 0; index < spares.size(); ++index) {
    AllocationChunk* const chunk = spares[index];
    if (index + kept < spares.size() && !std::exchange(chunk->is_trimmed, true)) {
      madvise(reinterpret_cast<char*>(chunk) + page_bytes_, AllocationChunk::kBytes - page_bytes_,
              MADV_DONTNEED);
      --resident_;
    }
    push(chunk);
  }
}

// Chunks are never unmapped, so `next` may be read even if another thread took this one.
AllocationChunk* ChunkPool::pop() {
  for (uint64_t top = top_.load(); AllocationChunk* chunk = chunk_in(top);) {
    if (top_.compare_exchange_weak(top, replacing(top, chunk->next.load()))) return chunk;
  }
  return nullptr;
}

void ChunkPool::push(AllocationChunk* chunk) {
  uint64_t top = top_.load();
  do {
    chunk->next.store(chunk_in(top), std::memory_order_relaxed);
  } while (!top_.compare_exchange_weak(top, replacing(top, chunk)));
}

void AllocationQueue::extend() {
  AllocationChunk* const fresh = pool_.take();
  tail_->next.store(fresh, std::memory_order_release);
  tail_ = fresh;
}

// The first entry has the object's weight in the place of an address, and the last has a flag
// beside the size.
void AllocationQueue::push_long(const TrackedObject& object) {
  if (tail_->published.load(std::memory_order_relaxed) + kLongEntries >
      AllocationChunk::kCapacity) {
    extend();
  }
  const size_t count = tail_->published.load(std::memory_order_relaxed);
  tail_->entries[count] = NewObject(object.weight * kWordBytes, 0, object.context);
  tail_->entries[count + 1] = NewObject(object.address);
  tail_->entries[count + 2] = NewObject(object.bytes << 1 | (object.is_unsized ? 1 : 0));
  tail_region_ = NewObject::region_of(object.address);
  tail_->published.store(count + kLongEntries, std::memory_order_release);
}

TrackedObject AllocationQueue::read_long(const NewObject* entries) {
  return {entries[1].word(), entries[2].word() >> 1, entries[0].context(),
          static_cast<uint32_t>(entries[0].address(0) / kWordBytes), entries[2].word() % 2 != 0};
}

}  // namespace heapbuddy
