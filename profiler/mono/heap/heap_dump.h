#pragma once

#include <cstdint>
#include <functional>
#include <vector>

#include "libheapbuddy/base/mapped_map.h"
#include "libheapbuddy/format/dump_writer.h"
#include "profiler/mono/classes/class_table.h"
#include "profiler/mono/heap/traced_heap.h"
#include "profiler/trace/trace.h"

namespace heapbuddy {

// Writes a traced heap in full. The trace streams raw words to the file; what the words mean is
// asked of Mono once it is over, so no AppDomain may be unloaded from take() to describe().
class HeapDump {
 public:
  HeapDump(DumpWriter& writer, uint64_t max_content_bytes)
      : writer_(writer), max_content_bytes_(max_content_bytes) {}

  // On a thread that Mono knows. `pause` makes a collection in which it tries to begin the trace,
  // whose work is to call write(). Where no child can do that, it is done in place. Returns the
  // rest of the work's result. Throws an Error.
  ByteBuffer take(bool is_in_place, const std::function<void(Trace& trace)>& pause);

  // The first part of that work, with nothing in `result` yet. With `heap` null the dump stays
  // empty. Safe in a pause.
  bool write(TracedHeap* heap, ByteBuffer& result);

  // For a range of roots that the registry does not have. Before describe().
  void add_range(RootRange range, MonoVTable* statics);
  // After take(), on the same thread. Throws an Error.
  void describe();
  // Writes what describe() found. It does not use Mono.
  void write_descriptions();

 private:
  // The classes of the work, numbered as it meets them.
  struct Numbering {
    MappedMap<uint32_t> numbers;  // from 1, by MonoClass
    ByteBuffer classes;

    ClassId id_of(const ClassCatalog::Vtable& vtable, ReadablePages& pages);
  };

  void write_objects(TracedHeap& heap, Numbering& numbering);
  void read_result(Decoder& result);

  DumpWriter& writer_;
  const uint64_t max_content_bytes_;
  std::vector<DumpedClass> classes_;
  std::vector<RootRange> ranges_;
  ClassDescriptions descriptions_;
};

}  // namespace heapbuddy
