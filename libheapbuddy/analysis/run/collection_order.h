#pragma once

#include <cstdint>
#include <functional>
#include <utility>
#include <vector>

#include "libheapbuddy/model/cursors.h"

namespace heapbuddy {

using CollectionMeasure = uint64_t (*)(const Collection& collection);
using CollectionFilter = std::function<bool(const CollectionEntry& collection)>;

// Keeps the `count` largest of the collections that it is shown. Among equals, the earlier wins.
class LargestCollections {
 public:
  LargestCollections(CollectionMeasure measure, size_t count) : measure_(measure), count_(count) {}

  bool precedes(const Collection& one, const Collection& other) const;
  void add(const CollectionEntry& collection);

  // The largest first.
  std::vector<CollectionEntry> take();

 private:
  CollectionMeasure measure_;
  size_t count_;
  std::vector<CollectionEntry> heap_;
};

// The wanted collections, the largest first or, without a measure, in order. Sorting takes fixed
// memory, as it goes through them again for each page.
class SortedCollectionCursor {
 public:
  SortedCollectionCursor(const Profile& profile, CollectionFilter is_wanted,
                         CollectionMeasure measure)
      : profile_(profile),
        is_wanted_(std::move(is_wanted)),
        measure_(measure),
        unsorted_(profile) {}

  const CollectionEntry* next();

 private:
  const CollectionEntry* next_wanted(CollectionCursor& cursor) const;
  void read_page();

  const Profile& profile_;
  const CollectionFilter is_wanted_;
  const CollectionMeasure measure_;
  CollectionCursor unsorted_;
  std::vector<CollectionEntry> page_;
  size_t taken_ = 0;
};

}  // namespace heapbuddy
