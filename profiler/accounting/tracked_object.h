#pragma once

#include <cstdint>

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/object_size.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// All that the module knows of one object. Most are stored in less room: as a NewObject until their
// first collection, and then among the OldObjects.
struct TrackedObject {
  uint64_t address = 0;
  uint64_t bytes = 0;
  ContextId context = 0;
  uint32_t weight = 1;  // how many objects it stands for, under sampling
  // Mono announces an interned string before it sets the length, so the size must be read again.
  bool is_unsized = false;
  uint16_t birth_step = 0;  // when in its epoch it was born, by the BirthClock
  uint32_t birth_epoch = 0;

  uint64_t size() const { return bytes; }
  uint64_t weighted_bytes() const { return weight * bytes; }
  bool operator==(const TrackedObject&) const = default;
};

constexpr unsigned kContextBits = 22;
static_assert(kMaxContexts < 1 << kContextBits);

// A small object that stands for itself, in one word. Of its address it has only the place within a
// region of 32 GB, and its owner knows the region.
class NewObject {
 public:
  static constexpr uint64_t kRegionBytes = kWordBytes << 32;
  static constexpr uint64_t kMaxWords = 1023;  // more than SGen puts in a nursery

  static uint64_t region_of(uint64_t address) { return address - address % kRegionBytes; }

  NewObject() = default;
  explicit NewObject(uint64_t word) : word_(word) {}
  NewObject(uint64_t address, uint64_t bytes, ContextId context)
      : word_(address % kRegionBytes / kWordBytes | bytes / kWordBytes << 32 |
              uint64_t{context} << (64 - kContextBits)) {}

  uint64_t word() const { return word_; }
  uint64_t address(uint64_t region) const { return region + (word_ & UINT32_MAX) * kWordBytes; }
  uint64_t size_in_words() const { return word_ >> 32 & kMaxWords; }
  ContextId context() const { return word_ >> (64 - kContextBits); }

  TrackedObject tracked(uint64_t region) const {
    return {address(region), size_in_words() * kWordBytes, context()};
  }

 private:
  uint64_t word_;
};

}  // namespace heapbuddy
