#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/dump_records.h"
#include "profiler/mono/heap/still_heap.h"
#include "profiler/mono/sgen/interpreter_stacks.h"

namespace heapbuddy {

// The roots of a pause's last collection. Mono reports them, but after a minor collection it leaves
// out the old objects that stacks point to. So the stacks are scanned again here, from where SGen
// has noted that each thread stopped.
class SgenRoots final : public StillHeap {
 public:
  // For each collection whose roots follow.
  void start(bool is_major, bool is_concurrent);
  void add(std::span<const uint8_t* const> slots, std::span<MonoObject* const> objects);
  // Frees its memory.
  void clear();
  bool has_collection() const { return has_collection_; }

  bool prepare(const RootRegistry::Locked& ranges) override;
  void find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const override;
  bool is_all_kept() const override { return is_major_ && !is_concurrent_; }

 private:
  MappedVector<RootSlot> reported_;
  InterpreterStacks interpreter_;
  bool has_collection_ = false;
  bool is_major_ = false;
  bool is_concurrent_ = false;
  // Where SGen's private record of a thread has its stack pointer. Its registers follow.
  std::optional<size_t> stack_pointer_offset_;
};

}  // namespace heapbuddy
