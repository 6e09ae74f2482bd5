#pragma once

#include <vector>

#include "profiler/native/resource_recorder.h"
#include "profiler/support/address_range.h"

namespace heapbuddy {

// A function of libc's, or of an allocator that replaces it, with the one that stands in for it.
struct Hook {
  // kExtension is hooked only where an allocator that replaces libc's defines it. Other
  // definitions, such as libc's strdup and the C++ library's operator new, call malloc and are
  // recorded there.
  enum class Group { kMalloc, kExtension, kMapping, kThread, kDescriptor };

  const char* name;
  Group group;
  void* original;  // null if the process has none
  void* replacement;

  bool is_of_allocator() const { return group <= Group::kExtension; }
};

// Looks the originals up. From then on the replacements may be called, and report to `recorder`.
// `allocator_code` is that of the library with malloc. Throws an Error.
std::vector<Hook> prepare_hooks(ResourceRecorder& recorder, AddressRange allocator_code);

}  // namespace heapbuddy
