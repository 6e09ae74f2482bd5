#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/level_log.h"
#include "libheapbuddy/analysis/leaks/series/timeline.h"
#include "libheapbuddy/census/census.h"
#include "libheapbuddy/format/sampling.h"

namespace heapbuddy {

using NodeId = uint32_t;

// Whether a node is held by a stack, a thread, or the timers and tasks of the framework.
bool is_of_running_code(const Census& census, NodeId node);

// Running code often leads to a server or a cache, which outlasts it. This is the innermost object
// above the node that has it among many in a collection.
std::optional<NodeId> lasting_owner_of(const Census& census, NodeId node);

struct HolderSize {
  Amount own;
  uint64_t items = 0;
  uint64_t near_bytes = 0;  // its own, and those on paths too small to list
  uint64_t all_bytes = 0;   // with all beneath it
};

// A census, with its tree and its sums.
class IndexedCensus : public Census {
 public:
  IndexedCensus(Census census, std::vector<bool> has_moved);

  Instant instant() const { return instant_of(head.time_us, head.allocated_bytes); }
  const std::vector<NodeId>& children(NodeId node) const { return children_[node]; }
  uint64_t all_bytes(NodeId node) const { return all_bytes_[node]; }
  std::span<const CensusOrigin> origins_of(NodeId node) const;
  // The node and all beneath it, the nearest first.
  std::vector<NodeId> subtree(NodeId node) const;
  NodeId root_of(NodeId node) const;
  bool lies_in(NodeId node, NodeId top) const;

  HolderSize size_of(NodeId node) const;
  std::optional<NodeId> find(uint64_t key) const;
  // Whether its objects, or those above it, also go by other paths.
  bool has_moved(NodeId node) const { return has_moved_[node]; }

 private:
  std::vector<std::vector<NodeId>> children_;
  std::vector<uint64_t> all_bytes_;
  std::vector<bool> has_moved_;
  std::unordered_map<uint64_t, NodeId> by_key_;
};

enum class Measure { kObjects, kItems, kBytes };

// The past of each node of one census.
class HolderHistory {
 public:
  // The censuses are in order, and the last is the one whose nodes are asked about. If they are
  // few, the levels of each node's contexts stand in for more. All three must outlive this.
  HolderHistory(std::span<const IndexedCensus> censuses, const Timeline& timeline,
                const LevelLog& contexts, Sampling sampling);

  const IndexedCensus& census() const { return censuses_.back(); }
  std::span<const IndexedCensus> censuses() const { return censuses_; }
  const Timeline& timeline() const { return timeline_; }

  // All is 0 in a census that does not list the node.
  HolderSize size_in(const IndexedCensus& other, NodeId node) const;
  HolderSize size_of(NodeId node) const { return census().size_of(node); }
  std::span<const CensusOrigin> origins_in(const IndexedCensus& other, NodeId node) const;
  // The latest census at or before a time; null if there is none.
  const IndexedCensus* census_by(double time_us) const;

  Series series(NodeId node, Measure measure) const;
  // Of the node's objects in that census; 0 if it does not tell.
  double average_age_us(const IndexedCensus& other, NodeId node) const;
  // The bytes of the node with all beneath it.
  std::vector<Reading> sizes(NodeId node) const;

 private:
  void add_site_readings(NodeId node, Measure measure, std::vector<Reading>& readings) const;
  std::vector<Reading> births_in(const IndexedCensus& other, NodeId node, Measure measure) const;
  double samples_in(NodeId node) const;
  NodeId value_of(NodeId entries) const;
  NodeId best_sampled(NodeId members) const;
  std::optional<NodeId> members_of(NodeId collection) const;

  std::span<const IndexedCensus> censuses_;
  const Timeline& timeline_;
  const LevelLog& contexts_;
  Sampling sampling_;
  std::vector<std::vector<Amount>> site_levels_;  // by node and checkpoint; empty if not needed
};

}  // namespace heapbuddy
