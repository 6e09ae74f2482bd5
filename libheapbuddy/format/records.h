#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/format/appended_field.h"
#include "libheapbuddy/format/counters.h"
#include "libheapbuddy/format/sampling.h"

// The records of a log of version 7 or 8, defined once for writer and reader. docs/log-format.md is
// the byte-exact description. Times count from the start of the run.
namespace heapbuddy {

// Ids are dense: each definition takes the next number of its kind.
using TypeId = uint32_t;
using MethodId = uint32_t;
using FileId = uint32_t;
using FrameId = uint32_t;
using StackId = uint32_t;
using ContextId = uint32_t;

constexpr FileId kNoFile = 0;
constexpr FileId kFirstFile = 1;

// Stacks form a tree that grows from the outermost frame inward, out of three frameless roots.
constexpr StackId kEmptyStack = 0;
constexpr StackId kTruncatedStack = 1;  // stands for outer frames beyond `depth`
constexpr StackId kOverflowStack = 2;   // stands for outer frames dropped past `max-contexts`
constexpr StackId kFirstStack = 3;

// The name of a made-up method, which stands inside the callers that a recursion's folding left in
// no particular order.
constexpr const char* kRecursionMarker = "(recursion through the callers, in any order)";

// Before the name of a method that was on some of the stacks which a folded recursion stands for.
constexpr std::string_view kPossibleCallPrefix = "(perhaps) ";

enum class Tag : uint8_t {
  kTypes = 0x01,
  kMethods = 0x02,
  kContexts = 0x03,
  kCollection = 0x04,
  kResize = 0x05,
  kFiles = 0x06,
  kFrames = 0x07,
  kStacks = 0x08,
  kChanges = 0x09,
  kTypeTable = 0x0a,
  kProcess = 0x0b,
  kProgress = 0x0c,
  kReason = 0x0d,
  kObjectEvents = 0x0e,
  kDump = 0x0f,
  kNotice = 0x10,
  kUnload = 0x11,
  kMissingLines = 0x12,
  kSurvivors = 0x13,
  kResourceSites = 0x14,
  kSiteStacks = 0x15,
  kSiteChanges = 0x16,
  kResourceReading = 0x17,
  kResidentParts = 0x18,
  kFinalizableTypes = 0x19,
  kMark = 0x1a,
  kPacked = 0x1b,  // holds other records: packing.h
  kGap = 0x1c,
  kOmitted = 0x1d,
  kSuperseded = 0x1e,      // empty; ends a file whose path now has a thinned copy of it
  kCensus = 0x1f,          // census_records.h
  kTypeCategories = 0x30,  // 0x20 to 0x2f are a dump's
  kEnd = 0xff,
};

// ---- Entries: a record of one of these tags holds any number of them, to the end of its body.

struct TypeDefinition {
  static constexpr Tag kTag = Tag::kTypes;
  std::string name;

  static void fields(auto& self, auto& visit) { visit("name", self.name); }
};

// What a type's name does not tell. A struct or an enumeration is on the heap only when boxed.
enum class Category : uint8_t {
  kOther,
  kStruct,
  kEnum,
  kDelegate,
  kAsyncState,
  kLast = kAsyncState
};

// Follows the type's definition, unless it is of Category::kOther.
struct TypeCategory {
  static constexpr Tag kTag = Tag::kTypeCategories;
  TypeId type = 0;
  Category category = Category::kOther;

  static void fields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("category", self.category);
  }
};

struct MethodDefinition {
  static constexpr Tag kTag = Tag::kMethods;
  std::string name;
  std::string assembly;

  static void fields(auto& self, auto& visit) {
    visit("name", self.name);
    visit("assembly", self.assembly);
  }
};

struct FileDefinition {
  static constexpr Tag kTag = Tag::kFiles;
  std::string path;

  static void fields(auto& self, auto& visit) { visit("path", self.path); }
};

struct FrameDefinition {
  static constexpr Tag kTag = Tag::kFrames;
  MethodId method = 0;
  FileId file = kNoFile;
  uint32_t line = 0;

  static void fields(auto& self, auto& visit) {
    visit("method", self.method);
    visit("file", self.file);
    visit("line", self.line);
  }
};

struct StackDefinition {
  static constexpr Tag kTag = Tag::kStacks;
  StackId caller = kEmptyStack;
  FrameId frame = 0;

  static void fields(auto& self, auto& visit) {
    visit("caller", self.caller);
    visit("frame", self.frame);
  }
};

struct ContextDefinition {
  static constexpr Tag kTag = Tag::kContexts;
  TypeId type = 0;
  StackId stack = kEmptyStack;

  static void fields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("stack", self.stack);
  }
};

// Opens a record of ContextChange entries.
struct Changes {
  static constexpr Tag kTag = Tag::kChanges;
  uint64_t epoch = 0;  // at which the differences were read
  // Whether collection number `epoch` is what caused them. If so, its survivors are a collection
  // older once the record has been applied.
  bool collected = false;

  static void fields(auto& self, auto& visit) {
    visit("epoch", self.epoch);
    visit("collected", self.collected);
  }
};

struct ContextChange {
  ContextId context = 0;
  Counters difference;

  static void fields(auto& self, auto& visit) {
    visit("context", self.context);
    visit("difference", self.difference);
  }
};

// What is live of one type after the next Collection, listed only if that changed.
struct TypeTableRow {
  static constexpr Tag kTag = Tag::kTypeTable;
  TypeId type = 0;
  uint64_t live_objects = 0;
  uint64_t live_bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("live_objects", self.live_objects);
    visit("live_bytes", self.live_bytes);
  }
};

// Objects of one context and age band that the next Collection, a major, leaves. Some majors have a
// survivor table: such entries for all their survivors. Those of the same context and band add up.
struct Survivors {
  static constexpr Tag kTag = Tag::kSurvivors;
  ContextId context = 0;
  uint8_t age_band = 0;
  uint64_t objects = 0;
  uint64_t bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("context", self.context);
    visit("age_band", self.age_band);
    visit("objects", self.objects);
    visit("bytes", self.bytes);
  }
};

enum class ObjectEventKind : uint8_t { kAllocated, kMoved, kPinned, kFreed, kLast = kFreed };

struct ObjectEvent {
  static constexpr Tag kTag = Tag::kObjectEvents;
  ObjectEventKind kind = ObjectEventKind::kAllocated;
  uint64_t time_us = 0;
  uint64_t address = 0;
  uint64_t new_address = 0;  // of a move; otherwise 0
  uint64_t bytes = 0;
  ContextId context = 0;

  static void fields(auto& self, auto& visit) {
    visit("kind", self.kind);
    visit("time_us", self.time_us);
    visit("address", self.address);
    visit("new_address", self.new_address);
    visit("bytes", self.bytes);
    visit("context", self.context);
  }
};

// ---- Single records. A later release may append fields; readers ignore what they don't know.

// Bits of Process::traced.
constexpr uint32_t kTraceAllocations = 1;
constexpr uint32_t kTraceMoves = 2;  // and pinned survivals
constexpr uint32_t kTraceDeaths = 4;

// Process::revision. A log without one has no Unload records, and its backtraces lack the frames
// between two calls of one method.
constexpr uint64_t kLogRevision = 1;

struct Process {
  static constexpr Tag kTag = Tag::kProcess;
  uint64_t pid = 0;
  uint64_t start_unix_us = 0;
  std::string command_line;
  std::string runtime_version;
  std::string collector;  // "sgen" or "boehm"
  std::string options;
  Sampling sampling;
  uint32_t depth = 0;
  uint32_t traced = 0;
  AppendedField revision = kLogRevision;

  static void fields(auto& self, auto& visit) {
    visit("pid", self.pid);
    visit("start_unix_us", self.start_unix_us);
    visit("command_line", self.command_line);
    visit("runtime_version", self.runtime_version);
    visit("collector", self.collector);
    visit("options", self.options);
    visit("sample_bytes", self.sampling.word);
    visit("depth", self.depth);
    visit("traced", self.traced);
    visit("revision", self.revision);
  }
};

// The size of the program at one moment. Under sampling the live totals are estimates, and by time
// the allocated ones too.
struct Usage {
  uint64_t allocated_objects = 0;
  uint64_t allocated_bytes = 0;
  uint64_t live_objects = 0;  // not yet collected
  uint64_t live_bytes = 0;
  uint64_t heap_bytes = 0;  // what the collector holds for objects
  uint64_t rss_bytes = 0;
  uint64_t stack_bytes = 0;  // summed over threads, each as of its latest allocation
  uint64_t profiler_bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("allocated_objects", self.allocated_objects);
    visit("allocated_bytes", self.allocated_bytes);
    visit("live_objects", self.live_objects);
    visit("live_bytes", self.live_bytes);
    visit("heap_bytes", self.heap_bytes);
    visit("rss_bytes", self.rss_bytes);
    visit("stack_bytes", self.stack_bytes);
    visit("profiler_bytes", self.profiler_bytes);
  }
};

// Only a major collection finds the old objects that have died.
enum class CollectionKind : uint8_t { kMinor, kMajor, kLast = kMajor };

inline const char* name_of(CollectionKind kind) {
  return kind == CollectionKind::kMajor ? "major" : "minor";
}

// The parts of a pause that do not overlap, in order. kSuspend is the wait for threads to stop.
enum Phase : uint8_t { kSuspend, kPin, kRememberedSet, kRoots, kMarkAndCopy, kSweep, kRestart };
constexpr std::array kPhaseNames = {"suspend",   "pin",   "remembered_set", "roots",
                                    "mark_copy", "sweep", "restart"};

// Follows the Changes and the type table that it caused. A pause with two collections is divided
// between them, so pauses always add up. What the collector does not report is left empty.
struct Collection {
  static constexpr Tag kTag = Tag::kCollection;
  uint64_t number = 0;  // from 0; a gap means that records were dropped for a slow disk
  CollectionKind kind = CollectionKind::kMinor;
  bool concurrent = false;  // a major that marked while the program ran
  // This collection's Changes and type table come with a later one: the disk was behind, or a file
  // of the log profiler has no heapshot for it.
  bool deferred = false;
  uint64_t time_us = 0;  // when its share of the pause began
  uint64_t pause_ns = 0;
  uint64_t profiler_ns = 0;  // included in the pause
  std::array<std::optional<uint64_t>, kPhaseNames.size()> phases_ns;
  uint64_t freed_objects = 0;
  uint64_t freed_bytes = 0;
  std::optional<uint64_t> promoted_bytes;
  std::optional<uint64_t> pinned_objects;
  uint64_t heap_gained_bytes = 0;  // since the previous collection
  uint64_t heap_released_bytes = 0;
  Usage after;
  // Of a concurrent one: Usage::allocated_bytes when its marking began. What was allocated later
  // may survive it as garbage.
  AppendedField allocated_before_marking;
  // Incremental Boehm may stop the world several times for one collection; `pause_ns` is their sum.
  AppendedField longest_stop_ns;

  // Whether all that it left was reachable.
  bool leaves_no_garbage() const {
    return kind == CollectionKind::kMajor && !concurrent && !deferred;
  }
  uint64_t stop_ns() const { return longest_stop_ns.value_or(pause_ns); }

  static void fields(auto& self, auto& visit) {
    visit("number", self.number);
    visit("kind", self.kind);
    visit("concurrent", self.concurrent);
    visit("deferred", self.deferred);
    visit("time_us", self.time_us);
    visit("pause_ns", self.pause_ns);
    visit("profiler_ns", self.profiler_ns);
    for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
      visit(kPhaseNames[phase], self.phases_ns[phase]);
    }
    visit("freed_objects", self.freed_objects);
    visit("freed_bytes", self.freed_bytes);
    visit("promoted_bytes", self.promoted_bytes);
    visit("pinned_objects", self.pinned_objects);
    visit("heap_gained_bytes", self.heap_gained_bytes);
    visit("heap_released_bytes", self.heap_released_bytes);
    Usage::fields(self.after, visit);
    visit("allocated_before_marking", self.allocated_before_marking);
    visit("longest_stop_ns", self.longest_stop_ns);
  }
};

// The reasons of the collections that come once the program is over: Mono's last, and dump=exit's.
constexpr const char* kShutdownReason = "shutdown";
constexpr const char* kExitDumpReason = "exit";

// A dump with this trigger replaces the one before it.
constexpr const char* kPeakDumpReason = "peak";
constexpr const char* kMarkReason = "mark";
constexpr const char* kCensusReason = "census";

// Whether the profiler forced the collection.
constexpr bool is_forced_reason(std::string_view reason) {
  constexpr std::array<std::string_view, 9> kReasons = {
      kExitDumpReason, kPeakDumpReason, kMarkReason,    "snapshot",   "dump-every",
      "dump-above",    "collect-every", "auto-collect", kCensusReason};
  return std::ranges::find(kReasons, reason) != kReasons.end();
}

// Mono names a collection's reason only after the pause, so it follows the Collection, if at all.
struct Reason {
  static constexpr Tag kTag = Tag::kReason;
  uint64_t collection = 0;
  std::string text;

  static void fields(auto& self, auto& visit) {
    visit("collection", self.collection);
    visit("text", self.text);
  }
};

struct Resize {
  static constexpr Tag kTag = Tag::kResize;
  uint64_t time_us = 0;
  uint64_t heap_bytes = 0;
  uint64_t live_objects = 0;
  uint64_t live_bytes = 0;

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("heap_bytes", self.heap_bytes);
    visit("live_objects", self.live_objects);
    visit("live_bytes", self.live_bytes);
  }
};

// Written several times a second while anything changes. Counts are totals since the start.
struct Progress {
  static constexpr Tag kTag = Tag::kProgress;
  uint64_t time_us = 0;
  Usage usage;
  uint64_t fast_unwinds = 0;
  uint64_t fallback_unwinds = 0;
  uint64_t unwind_mismatches = 0;
  uint64_t timed_hooks = 0;  // a sample of the calls of the allocation hook
  uint64_t timed_hook_ns = 0;
  uint64_t dropped_object_events = 0;  // for a slow disk
  AppendedField peak_rss_bytes = {};   // as the kernel keeps it

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    Usage::fields(self.usage, visit);
    visit("fast_unwinds", self.fast_unwinds);
    visit("fallback_unwinds", self.fallback_unwinds);
    visit("unwind_mismatches", self.unwind_mismatches);
    visit("timed_hooks", self.timed_hooks);
    visit("timed_hook_ns", self.timed_hook_ns);
    visit("dropped_object_events", self.dropped_object_events);
    visit("peak_rss_bytes", self.peak_rss_bytes);
  }
};

// A whole heap dump was written to PATH.<number>.heap.
struct Dump {
  static constexpr Tag kTag = Tag::kDump;
  uint64_t number = 0;
  uint64_t collection = 0;  // in whose pause the heap stood still
  uint64_t time_us = 0;
  uint64_t file_bytes = 0;
  uint64_t duration_us = 0;
  std::string trigger;
  AppendedField removed = {};  // the number of the dump that keep-dumps deleted for this one

  // Whether the file of an earlier dump has gone since this one was written.
  bool replaces(const Dump& earlier) const {
    return removed == earlier.number || (trigger == kPeakDumpReason && earlier.trigger == trigger);
  }

  static void fields(auto& self, auto& visit) {
    visit("number", self.number);
    visit("collection", self.collection);
    visit("time_us", self.time_us);
    visit("file_bytes", self.file_bytes);
    visit("duration_us", self.duration_us);
    visit("trigger", self.trigger);
    visit("removed", self.removed);
  }
};

// Something that the module warned about, for every report to repeat.
struct Notice {
  static constexpr Tag kTag = Tag::kNotice;
  uint64_t time_us = 0;
  std::string text;

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("text", self.text);
  }
};

// An AppDomain was unloaded. It follows the Changes in which that domain's objects were freed.
struct Unload {
  static constexpr Tag kTag = Tag::kUnload;
  uint64_t time_us = 0;
  // The major collection that Mono made first, with the domain's statics still in place.
  std::optional<uint64_t> collection;

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("collection", self.collection);
  }
};

constexpr size_t kMaxMarkNameBytes = 1000;

// A moment that the user named. It follows a major collection, and the changes so far.
struct Mark {
  static constexpr Tag kTag = Tag::kMark;
  uint64_t time_us = 0;
  std::string name;

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("name", self.name);
  }
};

// An assembly has no usable symbol file beside it. Symbols embedded in it may still give lines.
struct MissingLines {
  static constexpr Tag kTag = Tag::kMissingLines;
  enum class Cause : uint8_t {
    kNoFile,
    kDamagedFile,
    kFileOfAnotherBuild,
    kLast = kFileOfAnotherBuild
  };
  std::string assembly;
  Cause cause = Cause::kNoFile;

  static void fields(auto& self, auto& visit) {
    visit("assembly", self.assembly);
    visit("cause", self.cause);
  }
};

enum class Ending : uint8_t {
  kShutdown,  // Mono shut down, after a last major collection
  kExit,      // the process ended without that: by exit(), an unhandled exception or End::signal
  kStopped,   // the module gave up, and a Notice says why
  kLast = kStopped,
};

struct End {
  static constexpr Tag kTag = Tag::kEnd;
  uint64_t time_us = 0;
  Ending ending = Ending::kShutdown;
  AppendedField signal = {};

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("ending", self.ending);
    visit("signal", self.signal);
  }
};

}  // namespace heapbuddy
