#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/resource_records.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// What Mono's own blocks are for, where they belong to dynamic methods.
enum class DynamicMethodData : uint8_t {
  kNone,
  kDescriptor,  // which outlives its method while any profiler is loaded
  kCompiled,    // what the compiler keeps beside the code
  kLines,       // kept because the module has Mono load symbols
  kCallback,    // the descriptor of a delegate's wrapper, which is a dynamic method too
};

// One site's resources. Its counters stop where the program was done.
struct ResourceUse : ResourceSite {
  StackId stack = kEmptyStack;
  uint32_t library = 0;  // in Resources::libraries
  ResourceCounters counters = {};
  uint64_t peak_bytes = 0;
  uint64_t untouched_bytes = 0;
  uint64_t finalized_at_exit_bytes = 0;
  std::optional<TypeId> finalizer_type = {};
  DynamicMethodData dynamic_method_data = DynamicMethodData::kNone;

  uint64_t resident_bytes() const { return excess(counters.live_bytes(), untouched_bytes); }
};

struct MemorySample {
  uint64_t time_us = 0;
  ResidentParts parts;
  std::vector<uint64_t> block_bytes;     // resident, by library
  std::vector<uint64_t> mapping_bytes;   // the same
  uint64_t managed_bytes = 0;            // not yet collected
  uint64_t survived_bytes = 0;           // the latest collection
  uint64_t kept_for_profiler_bytes = 0;  // of the runtime's blocks
};

struct SlowFinalizer {
  TypeId type = 0;
  uint64_t since_us = 0;
  uint64_t seen_us = 0;  // when it was last seen running
  bool has_returned = false;
};

// Adds up the sites of some dynamic methods, and those of Mono's blocks for them.
class DynamicMethodCost {
 public:
  // Passes over any other site.
  void count(const ResourceUse& site, bool is_added = true);

  // Of the live blocks: all, and an estimate of those that an unprofiled run would not have.
  uint64_t block_bytes() const { return block_bytes_; }
  uint64_t kept_for_profiler_bytes() const;

 private:
  uint64_t made_ = 0;
  uint64_t live_ = 0;
  uint64_t block_bytes_ = 0;
  uint64_t line_bytes_ = 0;
  uint64_t descriptor_bytes_ = 0;
  uint64_t descriptor_bytes_made_ = 0;
  uint64_t callbacks_made_ = 0;
  uint64_t callbacks_freed_ = 0;
  uint64_t callback_bytes_ = 0;
};

// What a run with native=on holds outside the managed heap. Each add() throws FormatError for an id
// that is not defined.
class Resources {
 public:
  // Those that stand for no file.
  static constexpr uint32_t kUnnamed = 0;
  static constexpr uint32_t kRuntime = 1;
  static constexpr uint32_t kMarshal = 2;

  bool is_recorded = false;
  bool has_gaps = false;
  std::vector<ResourceUse> sites;
  std::vector<std::string> libraries = {"(not named yet)", "Mono runtime", "Marshal"};
  std::map<TypeId, FrameId> finalizers;
  std::optional<SlowFinalizer> slow_finalizer;  // the latest before the shutdown
  std::optional<uint64_t> exit_us;              // when the program was done
  // From Mono's start on. A long run's are thinned; the first, the highest and the latest stay.
  std::vector<MemorySample> samples;

  void add(const ResourceSite& site, const Symbols& symbols);
  void add(const SiteStack& stack, const Symbols& symbols);
  void add(const SiteChange& change, const Symbols& symbols);
  void add(const ResourceReading& reading, const Symbols& symbols);
  void add(const FinalizableType& type, const Symbols& symbols);
  void add(const ResidentParts& parts, uint64_t managed_bytes, uint64_t survived_bytes);

  bool has_estimates() const;

 private:
  // Mono's blocks under one frame of managed code.
  struct Caller {
    std::vector<SiteId> sites;
    bool passes_callbacks = false;
  };

  void count(const ResourceUse& site, bool is_added);
  void find_callback_blocks(const ResourceUse& callbacks, const Symbols& symbols);

  std::map<FrameId, Caller> callers_;
  std::map<std::string, uint32_t> library_ids_;
  DynamicMethodCost dynamic_methods_;
  MemorySample now_;
  uint64_t sample_gap_us_ = 0;
  uint64_t next_kept_us_ = 0;
};

}  // namespace heapbuddy
