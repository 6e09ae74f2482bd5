#include "profiler/native/block_table.h"

#include <sys/mman.h>
#include <new>

namespace heapbuddy {
namespace {

// The top bits choose the root, and each next two a child.
uint64_t hash_of(uint64_t key) {
  key = (key ^ key >> 29) * 0xbf58476d1ce4e5b9;
  return (key ^ key >> 32) * 0x9e3779b97f4a7c15;
}

// Null if there is no memory.
void* map_zeros(size_t bytes) {
  void* const memory =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  return memory != MAP_FAILED ? memory : nullptr;
}

}  // namespace

BlockTable::BlockTable()
    : filter_(static_cast<std::atomic<uint32_t>*>(map_zeros(kFilterSize * sizeof(*filter_)))) {
  if (filter_ == nullptr || !map_chunk(0)) throw std::bad_alloc();
}

bool BlockTable::add(uint64_t key, Block block) {
  uint64_t hash = hash_of(key);
  uint32_t index = hash >> (64 - kRootBits);
  for (hash <<= kRootBits;; hash <<= 2) {
    Node& one = node(index);
    for (size_t slot = 0; slot < kSlots; ++slot) {
      uint64_t empty = 0;
      if (one.keys[slot].load(std::memory_order_relaxed) != 0 ||
          !one.keys[slot].compare_exchange_strong(empty, kClaimed)) {
        continue;
      }
      filter_[place_in_filter(key)].fetch_add(1, std::memory_order_relaxed);
      one.blocks[slot].store(std::bit_cast<uint64_t>(block), std::memory_order_release);
      one.keys[slot].store(key, std::memory_order_release);
      return true;
    }
    std::atomic<uint32_t>& child = one.children[hash >> 62];
    index = child.load(std::memory_order_acquire);
    if (index != 0) continue;
    // If another thread is faster, the new node stays unused.
    const uint32_t fresh = new_node();
    if (fresh == 0) return false;
    if (child.compare_exchange_strong(index, fresh)) index = fresh;
  }
}

std::optional<Block> BlockTable::remove(uint64_t key) {
  uint64_t hash = hash_of(key);
  uint32_t index = hash >> (64 - kRootBits);
  for (hash <<= kRootBits;; hash <<= 2) {
    Node& one = node(index);
    for (size_t slot = 0; slot < kSlots; ++slot) {
      if (one.keys[slot].load(std::memory_order_acquire) != key) continue;
      const uint64_t block = one.blocks[slot].load(std::memory_order_acquire);
      uint64_t expected = key;
      if (!one.keys[slot].compare_exchange_strong(expected, 0)) continue;
      filter_[place_in_filter(key)].fetch_sub(1, std::memory_order_relaxed);
      return std::bit_cast<Block>(block);
    }
    index = one.children[hash >> 62].load(std::memory_order_acquire);
    if (index == 0) return std::nullopt;
  }
}

bool BlockTable::map_chunk(size_t chunk) {
  if (chunks_[chunk].load(std::memory_order_acquire) != nullptr) return true;
  constexpr size_t kBytes = kNodesPerChunk * sizeof(Node);
  void* const memory = map_zeros(kBytes);
  if (memory == nullptr) return false;
  Node* none = nullptr;
  if (!chunks_[chunk].compare_exchange_strong(none, static_cast<Node*>(memory))) {
    munmap(memory, kBytes);
  }
  return true;
}

uint32_t BlockTable::new_node() {
  const uint64_t index = node_count_++;
  return index < kMaxNodes && map_chunk(index / kNodesPerChunk) ? index : 0;
}

}  // namespace heapbuddy
