#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/mapped_map.h"
#include "libheapbuddy/format/records.h"
#include "libheapbuddy/read/input.h"

// The bytes of a file of Mono's log profiler, which mono/profiler/log.h describes: a header, then
// buffers of events. Each buffer is one thread's. A thread's buffers are in order, and a sync point
// follows the buffers of all threads up to its time, except the last of one that is ending.
namespace heapbuddy::mlpd {

constexpr std::string_view kMagic = "\x01ZPM";

// Of the data. Mono 4.8 and 5.0 write the oldest, and 6.12 the newest.
constexpr uint32_t kOldestVersion = 13;
constexpr uint32_t kNewestVersion = 17;
// From this one on objects name their vtable and not their class, and roots their slot.
constexpr uint32_t kVtableVersion = 15;

struct FileHeader {
  uint32_t version = 0;
  uint8_t pointer_bytes = 8;
  uint64_t start_unix_ms = 0;
  std::optional<uint64_t> start_ns;  // by the clock of the events
  uint32_t pid = 0;
  std::string options;  // "log:alloc,heapshot"
  std::string processor;
  std::string system;

  // What follows the last "NAME=" among the options, empty for a bare NAME, or nothing.
  std::optional<std::string_view> option(std::string_view name) const;
};

// Throws an Error for a version that cannot be read, or a header that is not whole.
FileHeader read_header(Input& input);

enum class GcEvent : uint8_t {
  kStart = 0,
  kEnd = 5,
  kStopping = 6,
  kStopped = 7,
  kRestarting = 8,
};

enum class SyncPoint : uint8_t { kPeriodic, kWorldStopped, kWorldRestarting };

// MonoGCRootSource, as far as it matters here.
enum class RootSource : uint8_t {
  kOther = 0,
  kStack = 1,
  kFinalizerQueue = 2,
  kStatic = 3,
  kThreadStatic = 4,
  kGcHandle = 6,
  kHandleStack = 14,
  kEphemeron = 15,
};

struct Root {
  uint64_t slot;  // before kVtableVersion, a RootSource
  uint64_t object;
};

struct RootRegion {
  uint64_t bytes = 0;
  RootSource source = RootSource::kOther;
  uint64_t key = 0;  // the vtable of statics, or the thread of a stack
  std::string name;
  uint64_t time_ns = 0;
};

// For an allocation without a backtrace.
constexpr StackId kNoStack = UINT32_MAX;

struct Allocation {
  uint64_t time_ns;
  uint64_t vtable;
  uint64_t address;
  uint32_t bytes;
  StackId stack;
};

// Receives the events that tell of memory. Texts last only for the call.
class EventSink {
 public:
  virtual ~EventSink() = default;

  virtual void on_buffer(uint64_t thread, uint64_t time_ns) = 0;
  virtual void on_sync_point(SyncPoint kind, uint64_t time_ns) = 0;
  virtual void on_counter(std::string_view name, uint64_t index) = 0;
  virtual void on_counter_change(uint64_t index, uint64_t difference) = 0;

  virtual void on_image(uint64_t image, std::string_view path) = 0;
  virtual void on_assembly(uint64_t image, std::string_view name) = 0;
  virtual void on_class(uint64_t type, uint64_t image, std::string_view name) = 0;
  virtual void on_vtable(uint64_t vtable, uint64_t domain, uint64_t type) = 0;
  virtual void on_method(uint64_t method, std::string_view name) = 0;
  virtual void on_domain_name(std::string_view name) = 0;
  virtual void on_domain_unload(uint64_t domain, uint64_t time_ns) = 0;
  virtual void on_thread(uint64_t thread, bool has_started) = 0;
  virtual void on_thread_name(uint64_t thread, std::string_view name) = 0;

  virtual void on_enter(uint64_t method) = 0;
  virtual void on_leave(uint64_t method) = 0;
  // Outermost first. The answer is remembered for the backtraces that repeat it.
  virtual StackId stack_of(std::span<const uint64_t> methods) = 0;
  virtual void on_allocations(std::span<const Allocation> allocations) = 0;

  virtual void on_gc_event(GcEvent event, bool is_major, uint64_t time_ns) = 0;
  virtual void on_resize(uint64_t heap_bytes, uint64_t time_ns) = 0;
  virtual void on_move(uint64_t from, uint64_t to) = 0;
  virtual void on_root(Root root) = 0;
  // Without a region, the one at `start` has gone.
  virtual void on_root_region(uint64_t start, std::optional<RootRegion> region,
                              uint64_t time_ns) = 0;
  virtual void on_heap_object(uint64_t address, uint64_t vtable, uint64_t bytes) = 0;
  virtual void on_reference(uint64_t offset, uint64_t target) = 0;  // of the latest object
  virtual void on_heapshot_end(uint64_t time_ns) = 0;
};

class EventReader {
 public:
  EventReader(const FileHeader& header, EventSink& sink);

  // Delivers the events of the next buffer. False if there is no whole one. Throws FormatError.
  bool read_buffer(Input& input);

 private:
  class Cursor;

  // A backtrace is stored as differences, so after its first method its bytes are the same each
  // time. Looking up a hash of those spares the decoding of most of a file.
  struct KnownBacktrace {
    uint64_t first_method;
    uint64_t last_method;
    StackId stack;
  };

  void read_allocations(Cursor& in);
  void read_event(Cursor& in);
  StackId read_backtrace(Cursor& in);
  const KnownBacktrace& add_backtrace(uint64_t hash, uint64_t first, Bytes others);
  void read_gc(Cursor& in, unsigned kind);
  void read_metadata(Cursor& in, unsigned kind);
  void read_method(Cursor& in, unsigned kind);
  void read_heap(Cursor& in, unsigned kind);
  void read_roots(Cursor& in);
  void read_sample(Cursor& in, unsigned kind);
  void read_counters(Cursor& in);
  void read_counter_changes(Cursor& in);

  const uint32_t version_;
  const uint64_t pointer_mask_;
  EventSink& sink_;
  MappedMap<KnownBacktrace> backtraces_;  // by hash
  std::vector<uint64_t> methods_;
};

}  // namespace heapbuddy::mlpd
