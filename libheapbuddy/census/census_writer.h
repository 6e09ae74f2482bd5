#pragma once

#include <cstdint>
#include <span>

#include "libheapbuddy/census/path_tree.h"

namespace heapbuddy {

// Makes a PathTree small enough for a log: it chooses the paths worth listing, takes their origins,
// and encodes both. Safe in a pause.
class CensusWriter {
 public:
  CensusWriter(const PathTree& tree, std::span<const ThreadStaticField> thread_statics,
               CensusTrigger trigger);

  // For each object whose allocation was recorded. `amount` is what it stands for.
  void add_origin(PathTree::NodeId node, ContextId context, uint8_t age_band, Amount amount) {
    if (choices_[node].is_listed) origins_[key_of_origin(node, context, age_band)] += amount;
  }

  // Fills in the head's totals and counts, and returns what follows it in the record's body.
  ByteBuffer finish(CensusHead& head);
  bool failed() const { return has_failed_ || choices_.failed() || origins_.failed(); }

 private:
  struct Choice {
    Amount all;  // with what lies beneath
    Amount unlisted;
    uint64_t weight;
    bool is_beneath_tested_static;
    bool is_listed;
    uint32_t index;  // among the listed
  };

  struct Tally {
    uint64_t key;
    Amount amount;
  };

  static uint64_t key_of_origin(PathTree::NodeId node, ContextId context, uint8_t age_band) {
    return uint64_t{node} << 40 | uint64_t{context} << 8 | age_band;
  }

  void make_room_for_tests();
  void choose_nodes();
  uint32_t index_of(const HeapType& type);
  void write_nodes();
  void write_origins();
  void write_origins_of(uint32_t node, std::span<const Tally> tallies);
  void write_links();
  void write(ByteBuffer& section, const auto& entry, uint32_t& count);

  const PathTree& tree_;
  std::span<const ThreadStaticField> thread_statics_;
  MappedVector<Choice> choices_;  // by node
  MappedMap<Amount> origins_;
  MappedMap<uint32_t> type_numbers_;  // from 1
  MappedVector<Tally> sites_;
  ByteBuffer scratch_;
  ByteBuffer types_;
  ByteBuffer rest_;
  CensusHead head_;
  size_t spare_nodes_ = 0;
  size_t spare_sites_ = 0;  // that may be listed beyond each node's usual number
  bool has_failed_ = false;
};

}  // namespace heapbuddy
