#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/analysis/leaks/trend.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/format/dump_records.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// The kind of structure that holds the memory, which decides the advice.
enum class Shape {
  kUnknown,
  kCollection,
  kBacklog,
  kBuffer,
  kSubscription,
  kTimer,
  kRegistration,
  kContinuation,
  kThreadLocal,
  kClosureChain,
  kChain,
  kWeakReferences,
  kWeakTable,
  kStrongTable,  // a ConditionalWeakTable under a collector that has no ephemerons
  kHandles,
  kInterned,
  kFinalizerQueue,
  kNativeBlocks,
  kUndisposed,
  kBlockedFinalizer,
  kThreads,
  kAssemblies,
  kDynamicCode,
  kHeapHoles,
  kMallocHoles,
  kUnfreedCode,  // dynamic methods that the program has dropped
};

struct SiteAmount {
  ContextId context = 0;
  Amount amount;
};

enum class CauseKind {
  kManaged,
  kNative,
  kUndisposed,
  kGcHandles,
  kThreads,
  kAssemblies,
  kFinalizerBlocked,
  kFragmentation
};

// One structure, with all that it holds, after one collection; or one resource that piles up, with
// what it drags along.
struct Cause {
  CauseKind kind = CauseKind::kManaged;
  Finding finding;
  Shape shape = Shape::kUnknown;
  uint64_t gc = 0;
  std::optional<uint64_t> dump;  // without one, the holder is unknown

  std::string type;      // what accumulates: the program's own type, if there is one
  uint64_t objects = 0;  // of that type
  uint64_t growth_bytes = 0;
  uint64_t later_growth_bytes = 0;  // after the dump, by a later census of the same contexts
  uint64_t live_bytes = 0;
  std::optional<uint64_t> retained_bytes;  // what emptying it would free
  size_t type_count = 0;                   // that have a dozen objects or more in it

  std::vector<std::string> holders;  // several if they hold the same objects
  RootKind root_kind = RootKind::kStatic;
  bool is_spread = false;                // over many lines or many holders
  std::optional<ContextId> site;         // where most of that type were made
  std::optional<ContextId> adding_site;  // where the structure last outgrew its storage
  std::vector<SiteAmount> sites;         // of all that it holds, the most bytes first

  std::optional<StackId> stack;      // where a resource was acquired; it takes the place of `site`
  std::optional<FrameId> finalizer;  // that does not return
  std::vector<SiteId> resource_sites;  // the most bytes first
  uint64_t native_bytes = 0;           // of the growth
  uint64_t peak_bytes = 0;             // of memory that finalizers release
  uint64_t profiler_bytes = 0;         // of the growth, which an unprofiled run would not have
  bool is_count_estimated = false;
  bool is_estimated = false;  // for sampled blocks, or stacks of average size
};

// What there is to say about the objects of one type in a structure.
struct TypeShare {
  std::string name;
  bool is_own = false;
  uint64_t rank = 0;  // the lower, the nearer to the holder
  Amount amount;
};

// The index of the type to name: the program's own before the framework's, and among those the
// nearest to the holder. A collection's internals and the compiler's types come last.
size_t choose_type(const std::vector<TypeShare>& types);

// Sorts `sites` and fills in the type's figures.
void summarize(Cause& cause, const std::vector<TypeShare>& types, size_t chosen);

// The shape that a framework type on the holding path implies, or kUnknown.
Shape shape_of_type(std::string_view type);

// Whether a context makes the larger array for a collection or an event that has outgrown its own.
bool is_storage(const Symbols& symbols, ContextId context);

// Whether --match finds its type or a holder.
bool is_named_in(const Cause& cause, const TextSearch& search);

// The backtrace to look at.
StackId stack_of(const Cause& cause, const Symbols& symbols);

}  // namespace heapbuddy
