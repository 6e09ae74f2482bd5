#pragma once

#include <span>
#include <vector>

#include "libheapbuddy/format/dump_writer.h"
#include "profiler/dumps/touched_pages.h"
#include "profiler/mono/api.h"
#include "profiler/mono/class_table.h"
#include "profiler/mono/heap_observer.h"
#include "profiler/mono/root_registry.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

// Everything of one dump that needs Mono. The pause streams raw words to the writer, and calls only
// what neither locks nor polls for suspension; what the words mean is asked once it is over.
// A subclass has the collection made, and says what the roots are.
class HeapCapture : protected HeapObserver {
 public:
  HeapCapture(DumpWriter& writer, const RunClock& clock, uint64_t max_content_bytes);
  HeapCapture(const HeapCapture&) = delete;
  HeapCapture& operator=(const HeapCapture&) = delete;

  // On a thread that Mono knows, with unloads held off. `reason` is a literal. Throws an Error.
  void collect(const char* reason);

  // Writes the classes and root ranges that collect() found. It does not use Mono.
  void write_descriptions();

  uint64_t collection() const { return collection_; }
  uint64_t time_us() const { return time_us_; }

 protected:
  // Shows one major collection to this observer.
  virtual void observe_collection(const char* reason) = 0;
  // After the pause: what the root slots were in it.
  virtual std::vector<RegisteredRange> find_root_ranges() = 0;

  void on_walk_started(const WorldStopped& stopped, uint64_t collection) override;
  void on_object(const WorldStopped& stopped, MonoObject* object, MonoClass* type,
                 bool is_continued, std::span<MonoObject* const> references,
                 std::span<const uintptr_t> offsets) override;

  DumpWriter& writer_;
  bool is_walked_ = false;

 private:
  void add_ephemerons(MonoArray* table);

  const RunClock& clock_;
  const uint64_t max_content_bytes_;
  TouchedPages touched_pages_;
  MonoClass* ephemeron_array_ = nullptr;
  ClassTable classes_;
  uint64_t collection_ = 0;
  uint64_t time_us_ = 0;
  int walks_ = 0;
  ClassDescriptions descriptions_;
  std::vector<RegisteredRange> ranges_;
};

}  // namespace heapbuddy
