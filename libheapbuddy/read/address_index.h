#pragma once

#include <algorithm>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {

// Finds an object by its address. A heap is walked in long ascending stretches, so an entry for
// each stretch within a page does the work of a table with an entry for each object.
class AddressIndex {
 public:
  static constexpr uint32_t kNotFound = UINT32_MAX;

  // Objects take their ids in the order of these calls.
  void add(uint64_t address) {
    const auto object = static_cast<uint32_t>(addresses_.size());
    if (object == 0 || address <= addresses_[object - 1] ||
        page_of(address) != page_of(addresses_[object - 1])) {
      begin_stretch(page_of(address), object);
    }
    addresses_.push_back(address);
    if (addresses_.failed()) throw std::bad_alloc();
    stretches_.back().end = object + 1;
  }

  // kNotFound if none starts there.
  uint32_t find(uint64_t address) {
    // Lookups mostly follow the order of allocation, up or down.
    for (const uint32_t near : {latest_found_ + 1, latest_found_ - 1}) {
      if (near < addresses_.size() && addresses_[near] == address) return latest_found_ = near;
    }
    const auto page = latest_of_page_.find(page_of(address));
    if (page == latest_of_page_.end()) return kNotFound;
    for (uint32_t index = page->second; index != kNone; index = stretches_[index].earlier) {
      const uint64_t* const end = addresses_.data() + stretches_[index].end;
      const uint64_t* const found = std::lower_bound(end - stretches_[index].size(), end, address);
      if (found != end && *found == address) {
        return latest_found_ = static_cast<uint32_t>(found - addresses_.data());
      }
    }
    return kNotFound;
  }

  uint64_t address_of(uint32_t object) const { return addresses_[object]; }
  MappedVector<uint64_t> addresses() && { return std::move(addresses_); }

 private:
  static constexpr uint32_t kNone = UINT32_MAX;
  static constexpr uint64_t kPageBytes = 4096;

  struct Stretch {
    uint32_t begin;
    uint32_t end;
    uint32_t earlier;  // in the same page
    uint32_t rank;     // among those

    uint32_t size() const { return end - begin; }
  };

  static uint64_t page_of(uint64_t address) { return address / kPageBytes; }

  void begin_stretch(uint64_t page, uint32_t object) {
    uint32_t& latest = latest_of_page_.try_emplace(page, kNone).first->second;
    const uint32_t rank = latest == kNone ? 0 : stretches_[latest].rank + 1;
    if (rank >= kPageBytes / 8) throw FormatError("objects overlap");
    stretches_.push_back({object, object, latest, rank});
    latest = static_cast<uint32_t>(stretches_.size() - 1);
  }

  MappedVector<uint64_t> addresses_;
  std::vector<Stretch> stretches_;
  std::unordered_map<uint64_t, uint32_t> latest_of_page_;
  uint32_t latest_found_ = 0;
};

}  // namespace heapbuddy
