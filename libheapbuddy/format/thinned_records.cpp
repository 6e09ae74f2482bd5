#include "libheapbuddy/format/thinned_records.h"

#include <algorithm>
#include <bit>

#include "libheapbuddy/format/collection_costs.h"

namespace heapbuddy {
namespace {

constexpr size_t kBucketsPerDoubling = 8;

// Bucket 8e + m holds the lengths whose four highest bits are m, with e more bits after them.
constexpr size_t bucket_of(uint64_t pause_ns) {
  const size_t exponent = std::bit_width(pause_ns / (2 * kBucketsPerDoubling));
  return exponent * kBucketsPerDoubling + (pause_ns >> exponent);
}

constexpr uint64_t middle_of(size_t bucket) {
  const size_t exponent = std::max<size_t>(bucket / kBucketsPerDoubling, 1) - 1;
  return ((bucket - exponent * kBucketsPerDoubling) << exponent) + (uint64_t{1} << exponent) / 2;
}

}  // namespace

void PauseHistogram::add(uint64_t pause_ns) { add_to_bucket(bucket_of(pause_ns), 1); }

void PauseHistogram::add(const PauseHistogram& other) {
  for (size_t index = 0; index < other.counts.size(); ++index) {
    add_to_bucket(std::min(other.first_bucket + index, bucket_of(UINT64_MAX)), other.counts[index]);
  }
}

void PauseHistogram::add_to_bucket(size_t bucket, uint64_t count) {
  if (counts.empty() || bucket < first_bucket) {
    counts.insert(counts.begin(), counts.empty() ? 0 : first_bucket - bucket, 0);
    first_bucket = static_cast<uint16_t>(bucket);
  }
  counts.resize(std::max(counts.size(), bucket - first_bucket + 1));
  counts[bucket - first_bucket] += count;
}

uint64_t PauseHistogram::pause_ns_at(uint64_t rank) const {
  size_t index = 0;
  for (; index + 1 < counts.size() && rank > counts[index]; ++index) rank -= counts[index];
  return middle_of(first_bucket + index);
}

void OmittedCollections::add(const Collection& collection) {
  ++count;
  add_costs(total, collection);
  longest_pause_ns = std::max(longest_pause_ns, collection.pause_ns);
  longest_stop_ns = std::max(longest_stop_ns, collection.stop_ns());
  pauses.add(collection.pause_ns);
}

void OmittedCollections::add(const OmittedCollections& other) {
  count += other.count;
  add_costs(total, other.total);
  longest_pause_ns = std::max(longest_pause_ns, other.longest_pause_ns);
  longest_stop_ns = std::max(longest_stop_ns, other.longest_stop_ns);
  pauses.add(other.pauses);
}

}  // namespace heapbuddy
