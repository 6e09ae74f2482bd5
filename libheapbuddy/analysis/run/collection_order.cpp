#include "libheapbuddy/analysis/run/collection_order.h"

#include <algorithm>
#include <optional>

namespace heapbuddy {
namespace {

constexpr size_t kPageSize = 131'072;

}  // namespace

bool LargestCollections::precedes(const Collection& one, const Collection& other) const {
  return std::pair(measure_(one), other.number) > std::pair(measure_(other), one.number);
}

void LargestCollections::add(const CollectionEntry& collection) {
  const auto order = std::bind_front(&LargestCollections::precedes, this);
  if (heap_.size() == count_) {
    if (count_ == 0 || !precedes(collection, heap_.front())) return;
    std::ranges::pop_heap(heap_, order);
    heap_.pop_back();
  }
  heap_.push_back(collection);
  std::ranges::push_heap(heap_, order);
}

std::vector<CollectionEntry> LargestCollections::take() {
  std::ranges::sort_heap(heap_, std::bind_front(&LargestCollections::precedes, this));
  return std::move(heap_);
}

const CollectionEntry* SortedCollectionCursor::next() {
  if (measure_ == nullptr) return next_wanted(unsorted_);
  if (taken_ == page_.size()) read_page();
  return taken_ < page_.size() ? &page_[taken_++] : nullptr;
}

const CollectionEntry* SortedCollectionCursor::next_wanted(CollectionCursor& cursor) const {
  const CollectionEntry* one = cursor.next();
  while (one != nullptr && !is_wanted_(*one)) one = cursor.next();
  return one;
}

void SortedCollectionCursor::read_page() {
  std::optional<CollectionEntry> last;
  if (!page_.empty()) last = page_.back();
  page_ = std::vector<CollectionEntry>();
  LargestCollections largest(measure_, kPageSize);
  for (CollectionCursor cursor(profile_); const CollectionEntry* const one = next_wanted(cursor);) {
    if (!last || largest.precedes(*last, *one)) largest.add(*one);
  }
  page_ = largest.take();
  taken_ = 0;
}

}  // namespace heapbuddy
