#pragma once

#include <link.h>

#include <cstddef>

#include "profiler/native/loaded_objects.h"

namespace heapbuddy {

// Where the dynamic linker looks first for an object's symbols: in the global scope, or, after
// RTLD_DEEPBIND, among the libraries that were opened with the object. No interface tells, so this
// reads the private part of glibc's link_map, whose layout it learns from the executable's.
class LookupOrder {
 public:
  LookupOrder();

  // False also if the layout was not recognised. Only within for_each_object().
  bool is_global_first(const LoadedObject& object) const;

 private:
  const link_map* executable_ = nullptr;
  size_t first_scope_ = 0;  // the index of that word in a link_map; 0 if it is unknown
};

}  // namespace heapbuddy
