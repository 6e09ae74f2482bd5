#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/leaks/structures.h"

namespace heapbuddy {

// What each holder has in successive dumps of one process. No dump is kept.
class HolderGrowth {
 public:
  // In the order in which they were taken.
  void add(const HeapGraph& graph, const HolderFields& fields);

  // The topmost holders of the latest dump that grew since the first, each with its trend.
  std::vector<Structure> growing_structures() const;

 private:
  using Key = uint32_t;  // a holder, in all dumps; after its parent
  using TypeAmounts = std::map<std::string, Amount>;
  static constexpr Key kNoKey = UINT32_MAX;

  struct Place {
    Key parent;
    RootKind root_kind;
    std::string owner;  // the type whose field it is
    std::vector<Key> children = {};
  };

  struct Tally {
    double time_us = 0;
    std::map<Key, TypeAmounts> own;
    std::vector<uint64_t> all_bytes;  // by key, with all beneath it
    TypeAmounts heap;

    TypeAmounts own_of(Key key) const { return own.contains(key) ? own.at(key) : TypeAmounts(); }
    uint64_t bytes_of(Key key) const { return key < all_bytes.size() ? all_bytes[key] : 0; }
  };

  uint64_t growth_of(Key key) const;
  void choose(Key key, std::vector<Structure>& chosen) const;
  TypeAmounts contents_of(const Tally& tally, Key key) const;
  Structure::Growth describe_growth(Key key) const;
  Finding::Trend trend_of(Key key, Finding::Sign sign, const Structure::Growth& growth) const;

  std::map<std::pair<Key, std::string>, Key> keys_;
  std::vector<Place> places_;
  std::vector<Tally> tallies_;
  std::map<Key, HolderFields::Id> latest_holders_;
};

}  // namespace heapbuddy
