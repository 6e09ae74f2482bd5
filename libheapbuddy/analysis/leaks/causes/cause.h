#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <unordered_set>
#include <vector>

#include "libheapbuddy/analysis/leaks/growth/growth.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/format/census_records.h"
#include "libheapbuddy/format/resource_records.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// Fewer members than this are a handful, not a population.
constexpr uint64_t kManyObjects = 12;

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
  kLibraryChain,
  kSemaphore,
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
  kPoolThreads,
  kDescriptors,
  kAssemblies,
  kDomains,
  kDynamicCode,
  kUnfreedCode,  // dynamic methods that the program has dropped
  kHeapHoles,
  kMallocHoles,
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
  kFragmentation,
  kDescriptors,
};

// Why growth that the readings show is not called a leak.
enum class Doubt {
  kNone,
  kExpires,
  kLoad,         // it stopped when the program went on to lighter work
  kBatch,        // the program works through an input, in phases
  kBusier,       // its members stay no longer than before, and only arrive faster
  kShrunk,       // it lost a part as the program ended
  kFixedArray,   // it fills an array that keeps its length
  kFixedOwners,  // it fills one field in each of a fixed number of objects
  kSmall,        // steady, but too little yet to be sure of
  kFinalized,    // only finalizers release it
  kDeadOwner,    // thread-local values whose thread or ThreadLocal has gone
  kUnexamined,   // it may all be garbage
};

// What a structure's members say of their own end.
struct Expiry {
  uint64_t members = 0;  // that are due at a set time
  uint64_t overdue = 0;
  double lifetime_us = 0;  // until the last of them is due
  // Mono lets go of these when its timer thread next wakes. Not every runtime tells when that is.
  bool are_disposed_timers = false;
  bool are_leases = false;  // whose end takes their objects out of remoting's table and no other

  // No request waits longer, so no timer that serves one does.
  static constexpr double kLongestTimeoutUs = 240e6;

  double longest_stay_us() const {
    return are_disposed_timers && lifetime_us == 0 ? kLongestTimeoutUs : lifetime_us;
  }
  bool overstays() const { return overdue >= kManyObjects && overdue * 4 >= members; }
};

// One structure, with all that it holds, at one moment; or one resource that piles up, with what it
// drags along.
struct Cause {
  CauseKind kind = CauseKind::kManaged;
  Shape shape = Shape::kUnknown;
  Growth growth;
  Doubt doubt = Doubt::kNone;
  // The first is its own, and the others are those of what was folded into it.
  std::vector<std::string> ids;
  bool has_own_holder = false;
  bool has_library_holder = false;  // neither is set where no type's field holds it
  bool has_own_names = false;       // its type or its holder is the user's
  bool is_own = false;              // that, or the user's code asked for it
  uint64_t gc = 0;
  std::optional<uint64_t> dump;  // of that collection

  std::string type;      // what accumulates: the program's own type, if there is one
  uint64_t objects = 0;  // of that type
  uint64_t items = 0;    // where it is a collection whose items are no objects
  uint64_t growth_bytes = 0;
  uint64_t later_growth_bytes = 0;  // after the census, by the levels of the same contexts
  uint64_t live_bytes = 0;
  uint64_t hidden_bytes = 0;  // the steady growth that a bounded one's ups and downs could hide
  std::optional<uint64_t> retained_bytes;  // what emptying it would free
  std::optional<uint64_t> named_bytes;     // that the `objects` hold themselves
  size_t type_count = 0;                   // that have a dozen objects or more in it
  std::vector<Reading> sizes;              // in bytes
  std::vector<Reading> counts;             // of a resource that is counted
  double average_age_us = 0;
  double oldest_age_us = 0;
  bool is_freed_at_end = false;
  bool has_shrunk_at_end = false;
  bool is_unloaded = false;  // it was freed with its AppDomain
  uint64_t disposed = 0;     // of the `objects`
  std::optional<Expiry> expiry;
  uint64_t owners = 0;       // with Doubt::kFixedOwners
  uint64_t array_bytes = 0;  // with Doubt::kFixedArray

  std::vector<std::string> holders;  // several if they hold the same objects; none if unknown
  RootKind root_kind = RootKind::kStatic;
  uint64_t root_objects = 0;             // a static field has one in each AppDomain
  bool is_only_a_consequence = false;    // worth counting with another cause, but not alone
  bool is_spread = false;                // over many lines
  std::optional<ContextId> site;         // where most of that type were made
  std::optional<ContextId> adding_site;  // where the structure last outgrew its storage
  std::vector<SiteAmount> sites;         // of all that it holds, the most bytes first

  std::optional<StackId> stack;      // where a resource was acquired; it takes the place of `site`
  std::optional<FrameId> finalizer;  // that does not return
  std::vector<SiteId> resource_sites;  // the largest growth first
  uint64_t native_bytes = 0;           // of the growth
  uint64_t descriptors = 0;            // these two are there because of a cause of another kind
  uint64_t threads = 0;
  uint64_t peak_bytes = 0;      // of memory that finalizers release
  uint64_t profiler_bytes = 0;  // of the growth, which an unprofiled run would not have
  bool is_count_estimated = false;
  bool is_estimated = false;  // for sampled blocks, or stacks of average size

  bool grows() const { return growth.trend != Trend::kBounded; }
  // A user can leave any event, whoever declares it.
  bool has_changeable_holder() const { return has_own_holder || shape == Shape::kSubscription; }
  // With `expiry`: the size at which the growth should stop.
  uint64_t level_bytes() const;
  uint64_t all_growth_bytes() const { return growth_bytes + later_growth_bytes; }
};

// Rounds an estimate, which a damaged log could make any number.
uint64_t whole(double amount);

// The same for the same names in every run and build, whatever their lines and the compiler's
// serial numbers.
std::string id_of(CauseKind kind, const std::string& names);
// The names for id_of(), for a cause that is known by where it was made.
std::string names_of_method(const Symbols& symbols, std::optional<FrameId> frame);

// Fills in the ages of the members that came with the growth.
void set_ages(Cause& cause, const Series& series);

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

// Fills in the type's figures.
void summarize(Cause& cause, const std::vector<TypeShare>& types, size_t chosen);

// Whether a type is one of the nodes that a collection, a token or a task keeps its members in.
bool is_internal(std::string_view type);
bool is_keyed(std::string_view type);

// The shape that a framework type on the holding path implies, or kUnknown.
Shape shape_of_type(std::string_view type);

// Whether a context makes the larger array for a collection or an event that has outgrown its own.
bool is_storage(const Symbols& symbols, ContextId context);

// Whether --match finds its type or a holder.
bool is_named_in(const Cause& cause, const TextSearch& search);

// Largest first, with each context once.
void add_sites(Cause& cause, std::span<const SiteAmount> sites);

// The sites of those that grow or may, and the share of a cause's bytes that come from some sites.
std::unordered_set<ContextId> growing_contexts(std::span<const Cause> causes);
double share_in(const Cause& cause, const std::unordered_set<ContextId>& contexts);

// The backtrace to look at.
StackId stack_of(const Cause& cause, const Symbols& symbols);

}  // namespace heapbuddy
