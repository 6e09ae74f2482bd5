// The module has its own copy of the C++ library and exports neither, so these replace nothing but
// its own.

#include <malloc.h>

#include <cstdlib>
#include <new>

#include "profiler/native/own_blocks.h"

namespace {

void* counted(void* block) {
  if (block == nullptr) throw std::bad_alloc();
  heapbuddy::OwnBlocks::count(block, true);
  return block;
}

}  // namespace

void* operator new(size_t bytes) { return counted(std::malloc(bytes == 0 ? 1 : bytes)); }

void* operator new(size_t bytes, std::align_val_t alignment) {
  return counted(memalign(static_cast<size_t>(alignment), bytes == 0 ? 1 : bytes));
}

void operator delete(void* block) noexcept {
  if (block != nullptr) heapbuddy::OwnBlocks::count(block, false);
  std::free(block);
}

void operator delete(void* block, size_t /*bytes*/) noexcept { operator delete(block); }
void operator delete(void* block, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
void operator delete(void* block, size_t /*bytes*/, std::align_val_t /*alignment*/) noexcept {
  operator delete(block);
}
