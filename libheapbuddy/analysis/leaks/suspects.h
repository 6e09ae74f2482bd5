#pragma once

#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/growth.h"
#include "libheapbuddy/analysis/leaks/live_history.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/model/heap_graph.h"

// The allocation sites whose live bytes grow across major collections: the `rows` of `leaks`. Read
// the log with a LiveHistory as its observer, then pass both to find_growing_sites().
namespace heapbuddy {

constexpr uint64_t kMinMajorsForLeaks = 4;

struct LeakSuspect {
  TypeId type = 0;
  StackId stack = kEmptyStack;      // after charging
  std::vector<ContextId> contexts;  // all that were charged to it
  Growth growth;
  // The figures are those after this collection: the latest major, unless the shutdown freed
  // the objects.
  uint64_t gc = 0;
  uint64_t live_objects = 0;
  uint64_t live_bytes = 0;
  double average_age = 0;
  uint64_t growth_bytes = 0;               // since the first major collection
  std::optional<double> bytes_per_second;  // since the warm-up; empty if no time passed
  std::vector<uint64_t> series;        // live bytes at the first so many of GrowingSites::times_us
  std::optional<std::string> held_by;  // empty if the dump has none of its objects
};

struct GrowingSites {
  uint64_t majors = 0;  // with allocations between them, and the shutdown's counted as one
  std::vector<uint64_t> times_us;     // of those that were compared
  std::vector<LeakSuspect> suspects;  // strongest first
  std::optional<uint64_t> dump;       // the one that `held_by` comes from

  bool is_conclusive() const { return majors >= kMinMajorsForLeaks; }
};

// Throws an Error for a file without contexts.
GrowingSites find_growing_sites(const Profile& profile, const LiveHistory& history,
                                const Charging& charging = {}, const std::string& match = {});

// Asks a dump of the same run who holds each suspect.
void add_holders(const HeapGraph& graph, GrowingSites& leaks);

// The checkpoints to compare: the collections of a shutdown count as one.
std::span<const LiveHistory::Checkpoint> comparable_checkpoints(const Profile& profile,
                                                                const LiveHistory& history);

}  // namespace heapbuddy
