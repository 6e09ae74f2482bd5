#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <bit>
#include <cstdint>
#include <cstring>
#include <optional>

#include "libheapbuddy/format/resource_records.h"

namespace heapbuddy {

// What is kept of one recorded resource. Under sampling it stands for `count` of its size.
struct Block {
  static constexpr uint64_t kMaxCount = (1 << 12) - 1;
  static constexpr uint64_t kMaxBytes = (uint64_t{1} << 36) - 1;

  uint64_t site : 16;
  uint64_t count : 12;
  uint64_t bytes : 36;
};
static_assert(kMaxResourceSites <= 1 << 16);

// Live blocks by address. Every free() in the process looks here: on any thread, in a pause, and in
// a signal handler. So it has no lock at all. It is a hash trie whose nodes are never moved or
// freed; a key lives in any free slot on its path. Only a key's owner adds it, and of several
// threads that remove it, one succeeds.
class BlockTable {
 public:
  BlockTable();

  // `key` is neither 0 nor all ones, and is not in the table. False if there is no memory.
  bool add(uint64_t key, Block block);
  std::optional<Block> remove(uint64_t key);
  // False only if remove() would find nothing, and far quicker.
  bool may_hold(uint64_t key) const {
    return filter_[place_in_filter(key)].load(std::memory_order_relaxed) != 0;
  }

  size_t node_count() const {
    return std::min<size_t>(node_count_.load(std::memory_order_relaxed), kMaxNodes);
  }

  // Calls `visit(key, block)`. It may miss what changes meanwhile.
  template <class Visit>
  void for_each(Visit visit) const {
    for (uint32_t index = 0; index < node_count(); ++index) {
      const Node* const chunk = chunks_[index / kNodesPerChunk].load(std::memory_order_acquire);
      for (size_t slot = 0; chunk != nullptr && slot < kSlots; ++slot) {
        const Node& one = chunk[index % kNodesPerChunk];
        const uint64_t key = one.keys[slot].load(std::memory_order_acquire);
        if (key == 0 || key == kClaimed) continue;
        const uint64_t block = one.blocks[slot].load(std::memory_order_acquire);
        if (one.keys[slot].load(std::memory_order_acquire) == key) {
          visit(key, std::bit_cast<Block>(block));
        }
      }
    }
  }

 private:
  static constexpr size_t kSlots = 6;
  static constexpr unsigned kRootBits = 9;
  static constexpr size_t kNodesPerChunk = 4096;
  static constexpr size_t kMaxNodes = kNodesPerChunk * 2048;
  static constexpr size_t kFilterSize = 1 << 16;
  static constexpr uint64_t kClaimed = UINT64_MAX;

  // A search reads only the first cache line.
  struct alignas(64) Node {
    std::array<std::atomic<uint64_t>, kSlots> keys;
    std::array<std::atomic<uint32_t>, 4> children;  // 0 for none
    std::array<std::atomic<uint64_t>, kSlots> blocks;
  };

  Node& node(uint32_t index) const {
    return chunks_[index / kNodesPerChunk].load(std::memory_order_acquire)[index % kNodesPerChunk];
  }
  // malloc soon hands out the same addresses again, so neighbours share a cache line here.
  static size_t place_in_filter(uint64_t key) { return (key >> 4 ^ key >> 20) % kFilterSize; }
  bool map_chunk(size_t chunk);
  uint32_t new_node();

  std::array<std::atomic<Node*>, kMaxNodes / kNodesPerChunk> chunks_{};
  std::atomic<uint64_t> node_count_{1 << kRootBits};
  // A counting filter. Most of Mono's blocks are not recorded, and it spares them the search.
  std::atomic<uint32_t>* filter_;
};

}  // namespace heapbuddy
