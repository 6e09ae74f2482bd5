#pragma once

#include <pthread.h>

namespace heapbuddy {

struct AddressRange {
  uintptr_t start = 0;
  uintptr_t end = 0;

  bool contains(uintptr_t address) const { return address >= start && address < end; }
};

// The calling thread's stack; empty if its bounds cannot be found. It calls malloc.
inline AddressRange own_stack_bounds() {
  void* lowest = nullptr;
  size_t bytes = 0;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getstack(&attributes, &lowest, &bytes);
    pthread_attr_destroy(&attributes);
  }
  return {reinterpret_cast<uintptr_t>(lowest), reinterpret_cast<uintptr_t>(lowest) + bytes};
}

}  // namespace heapbuddy
