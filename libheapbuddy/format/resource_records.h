#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <string>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// What native=on adds to a log. A resource is something that a program acquires outside the managed
// heap. Resources are counted by site, with ids of their own, so a reader that skips these tags has
// the managed figures unchanged.

using SiteId = uint32_t;
constexpr uint32_t kMaxResourceSites = 65'536;

// The assembly of a native frame's method, whose name is "library!symbol".
constexpr const char* kNativeAssembly = "(native)";

enum class Resource : uint8_t {
  kBlock,         // of the malloc family, for a library or for C# code
  kRuntimeBlock,  // the same, for Mono's own purposes
  kMapping,       // a library's anonymous mmap
  kWeakHandle,
  kNormalHandle,
  kPinnedHandle,
  kThread,
  kAssembly,
  kDynamicMethod,
  kDescriptor,  // an open file, socket, pipe or the like
  kDomain,      // other than the first
  kCallback,    // the code through which a library calls a delegate
  kLast = kCallback,
};

constexpr bool is_native_memory(Resource resource) { return resource <= Resource::kMapping; }

struct ResourceSite {
  static constexpr Tag kTag = Tag::kResourceSites;
  Resource resource = Resource::kBlock;
  std::optional<uint64_t> target_type;  // of a handle

  static void fields(auto& self, auto& visit) {
    visit("resource", self.resource);
    visit("target_type", self.target_type);
  }
};

// A site's frames are named a moment after its first use, so they come in an entry of their own.
struct SiteStack {
  static constexpr Tag kTag = Tag::kSiteStacks;
  SiteId site = 0;
  StackId stack = kEmptyStack;
  std::string library;  // the one that was called; empty for Mono itself

  static void fields(auto& self, auto& visit) {
    visit("site", self.site);
    visit("stack", self.stack);
    visit("library", self.library);
  }
};

// A handle's bytes are those of the object that it keeps alive, and a dynamic method's those of its
// code. Threads, assemblies, descriptors and AppDomains are only counted.
struct ResourceCounters {
  uint64_t acquired = 0;
  uint64_t acquired_bytes = 0;
  uint64_t released = 0;
  uint64_t released_bytes = 0;
  uint64_t finalized = 0;  // those of the released that a finalizer released
  uint64_t finalized_bytes = 0;
  uint64_t samples = 0;  // records that stand for several; with any, the counts are estimates

  static constexpr auto members() {
    using Self = ResourceCounters;
    return std::array{&Self::acquired,       &Self::acquired_bytes, &Self::released,
                      &Self::released_bytes, &Self::finalized,      &Self::finalized_bytes,
                      &Self::samples};
  }

  uint64_t live() const { return acquired - std::min(acquired, released); }
  uint64_t live_bytes() const { return acquired_bytes - std::min(acquired_bytes, released_bytes); }

  ResourceCounters& operator+=(const ResourceCounters& other) {
    for (const auto member : members()) this->*member += other.*member;
    return *this;
  }
  bool operator==(const ResourceCounters&) const = default;
};

struct SiteChange {
  static constexpr Tag kTag = Tag::kSiteChanges;
  SiteId site = 0;
  ResourceCounters added;
  // The rest replace their earlier values.
  uint64_t peak_bytes = 0;
  uint64_t untouched_bytes = 0;            // live, but not resident
  std::optional<uint64_t> finalizer_type;  // of the latest finalizer that released some

  static void fields(auto& self, auto& visit) {
    visit("site", self.site);
    visit("acquired", self.added.acquired);
    visit("acquired_bytes", self.added.acquired_bytes);
    visit("released", self.added.released);
    visit("released_bytes", self.added.released_bytes);
    visit("finalized", self.added.finalized);
    visit("finalized_bytes", self.added.finalized_bytes);
    visit("samples", self.added.samples);
    visit("peak_bytes", self.peak_bytes);
    visit("untouched_bytes", self.untouched_bytes);
    visit("finalizer_type", self.finalizer_type);
  }
};

// Follows the SiteChanges of one moment. The first is written at the start, so it also says that
// resources are recorded.
struct ResourceReading {
  static constexpr Tag kTag = Tag::kResourceReading;
  // kStart is the moment at which Mono was ready to run the program, and kExit that at which the
  // program was done, before Mono began to take it down.
  enum class Stage : uint8_t { kRunning, kStart, kExit, kShutdown, kLast = kShutdown };

  uint64_t time_us = 0;
  Stage stage = Stage::kRunning;
  std::optional<uint64_t> finalizing_type;  // set if one finalizer has been running for a while
  uint64_t finalizing_since_us = 0;
  bool has_gaps = false;  // something went unrecorded, and a Notice says what

  static void fields(auto& self, auto& visit) {
    visit("time_us", self.time_us);
    visit("stage", self.stage);
    visit("finalizing_type", self.finalizing_type);
    visit("finalizing_since_us", self.finalizing_since_us);
    visit("has_gaps", self.has_gaps);
  }
};

// Whose the resident pages are, at the time of the reading that it follows. What none of the parts
// covers is unexplained.
struct ResidentParts {
  static constexpr Tag kTag = Tag::kResidentParts;
  uint64_t rss_bytes = 0;
  uint64_t collector_bytes = 0;  // Mono's other mappings too, but for code
  uint64_t code_bytes = 0;
  uint64_t malloc_bytes = 0;  // in use or free, without the profiler's
  uint64_t library_mapping_bytes = 0;
  uint64_t stack_bytes = 0;
  uint64_t file_bytes = 0;
  uint64_t profiler_bytes = 0;
  // In a thinned log, whose records may no longer give them: the managed bytes that were not yet
  // collected at that time, and those that the latest collection had left.
  AppendedField live_bytes = {};
  AppendedField survived_bytes = {};

  static void fields(auto& self, auto& visit) {
    visit("rss_bytes", self.rss_bytes);
    visit("collector_bytes", self.collector_bytes);
    visit("code_bytes", self.code_bytes);
    visit("malloc_bytes", self.malloc_bytes);
    visit("library_mapping_bytes", self.library_mapping_bytes);
    visit("stack_bytes", self.stack_bytes);
    visit("file_bytes", self.file_bytes);
    visit("profiler_bytes", self.profiler_bytes);
    visit("live_bytes", self.live_bytes);
    visit("survived_bytes", self.survived_bytes);
  }
};

struct FinalizableType {
  static constexpr Tag kTag = Tag::kFinalizableTypes;
  TypeId type = 0;
  FrameId finalizer = 0;  // its first line

  static void fields(auto& self, auto& visit) {
    visit("type", self.type);
    visit("finalizer", self.finalizer);
  }
};

}  // namespace heapbuddy
