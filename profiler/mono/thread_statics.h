#pragma once

#include <mutex>
#include <set>

#include "libheapbuddy/format/dump_records.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

// The [ThreadStatic] references of the program's own classes. They are noted as the classes are set
// up, because a class with no other statics is in no dump. Nothing here is for a pause.
class ThreadStatics {
 public:
  void on_vtable_loaded(MonoVTable* vtable);
  std::set<ThreadStaticField> fields();

 private:
  std::mutex lock_;  // never held across a call into Mono
  std::set<ThreadStaticField> fields_;
};

}  // namespace heapbuddy
