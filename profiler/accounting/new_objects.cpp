#include "profiler/accounting/new_objects.h"

#include <algorithm>
#include <utility>

namespace heapbuddy {

size_t NewObjects::add(std::span<const NewObject> objects, uint64_t region, uint64_t lowest_young,
                       uint64_t highest_young) {
  objects = objects.first(std::min(objects.size(), kCapacity - size()));
  const NewObject* next = objects.data();
  const NewObject* const end = next + objects.size();
  const auto is_young = [&](NewObject object) {
    return object.address(region) >= lowest_young && object.address(region) <= highest_young;
  };
  while (next != end && is_young(*next) && tallies_.extend_to(size_t{next->context()} + 1)) {
    ContextId* const listed = uncounted_.prepare(end - next);
    if (listed == nullptr) break;
    const uint16_t step = clock_.stamp(0);
    const uint64_t max_words = (clock_.bytes_left_in_step() - 1) / kWordBytes;
    const NewObject* const first = next;
    const std::span<Tallies> tallies(tallies_.data(), tallies_.size());
    uint64_t words = 0;
    size_t listed_count = 0;
    for (; next != end && words <= max_words; ++next) {
      const NewObject object = *next;
      if (!is_young(object) || object.context() >= tallies.size()) break;
      // Whether a context is new cannot be predicted, so it is listed without a branch.
      uint64_t& tally = tallies[object.context()].uncounted;
      listed[listed_count] = object.context();
      listed_count += tally == 0 ? 1 : 0;
      tally += tally_of(object);
      words += object.size_in_words();
    }
    uncounted_.commit(listed_count);
    clock_.count(words * kWordBytes);
    objects_.append({first, next});
    if (objects_.failed()) break;
    cohorts_.push_back({region, static_cast<uint32_t>(next - first), step});
  }
  peak_bytes_ = std::max(peak_bytes_, objects_.size_bytes() + cohorts_.size_bytes());
  return next - objects.data();
}

void NewObjects::count() {
  for (const ContextId context : uncounted_) {
    Tallies& tallies = tallies_[context];
    const uint64_t tally = std::exchange(tallies.uncounted, 0);
    accountants_.allocate_new(context, tally >> 32, (tally & UINT32_MAX) * kWordBytes);
    if (tallies.held == 0) held_.push_back(context);
    tallies.held += tally;
  }
  uncounted_.clear();
}

void NewObjects::release_rest() {
  for (const ContextId context : held_) {
    if (const uint64_t tally = std::exchange(tallies_[context].held, 0)) {
      accountants_.release_new(context, tally >> 32, (tally & UINT32_MAX) * kWordBytes);
    }
  }
  held_.clear();
  objects_.clear();
  cohorts_.clear();
}

void NewObjects::release() {
  objects_ = {};
  cohorts_ = {};
  tallies_ = {};
  uncounted_ = {};
  held_ = {};
}

}  // namespace heapbuddy
