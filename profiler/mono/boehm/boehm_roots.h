#pragma once

#include <cstdint>
#include <span>

#include "profiler/mono/heap/still_heap.h"

namespace heapbuddy {

// Whether an object starts at that address, and the latest marking reached it.
bool is_marked(uint64_t address);

// Boehm reports no roots, so the ranges that Mono has registered are scanned. It is valid once
// marking is complete, while the world is still stopped.
class BoehmRoots final : public StillHeap {
 public:
  // `stack_depths` are as finish_noting_stack_depths() returns them. It must lie on the collecting
  // thread's stack, whose roots are taken to be above it.
  BoehmRoots(std::span<const uintptr_t> stack_depths, bool is_all_kept)
      : stack_depths_(stack_depths), is_all_kept_(is_all_kept) {}

  void find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const override;
  bool is_all_kept() const override { return is_all_kept_; }
  bool has_object(uint64_t address, uint64_t bytes) const override;

 private:
  std::span<const uintptr_t> stack_depths_;
  bool is_all_kept_;
};

}  // namespace heapbuddy
