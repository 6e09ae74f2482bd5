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
class HeapCapture final : private HeapObserver {
 public:
  HeapCapture(DumpWriter& writer, RootRegistry& roots, const RunClock& clock,
              uint64_t max_content_bytes);
  HeapCapture(const HeapCapture&) = delete;
  HeapCapture& operator=(const HeapCapture&) = delete;
  ~HeapCapture() override;

  // On a thread that Mono knows, with unloads held off. `reason` is a literal. Throws an Error.
  void collect(const char* reason);

  // Writes the classes and root ranges that collect() found. It does not use Mono.
  void write_descriptions();

  uint64_t collection() const { return collection_; }
  uint64_t time_us() const { return time_us_; }

 private:
  void on_roots(const WorldStopped& stopped, std::span<const uint8_t* const> slots,
                std::span<MonoObject* const> objects) override;
  void on_walk_started(const WorldStopped& stopped, uint64_t collection) override;
  void on_object(const WorldStopped& stopped, MonoObject* object, MonoClass* type,
                 bool is_continued, std::span<MonoObject* const> references,
                 std::span<const uintptr_t> offsets) override;
  void on_walk_finished(const WorldStopped& stopped, const ObjectTracker& tracker,
                        const Usage& usage) override;

  void add_ephemerons(MonoArray* table);

  DumpWriter& writer_;
  RootRegistry& roots_;
  const RunClock& clock_;
  const uint64_t max_content_bytes_;
  TouchedPages touched_pages_;
  MonoClass* ephemeron_array_ = nullptr;
  ClassTable classes_;
  uint64_t collection_ = 0;
  uint64_t time_us_ = 0;
  uint64_t roots_version_ = 0;
  int walks_ = 0;
  bool is_walked_ = false;
  ClassDescriptions descriptions_;
  std::vector<RegisteredRange> ranges_;
};

}  // namespace heapbuddy
