#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "profiler/support/address_range.h"

namespace heapbuddy {

// Where Mono's own functions are. In a host that has Mono linked in, they are only a part of the
// object's code, and the rest counts as a library's would.
class RuntimeCode {
 public:
  // `function` is one of Mono's.
  explicit RuntimeCode(const void* function);

  // Has nearly all of it.
  AddressRange core() const { return core_; }

  // Safe anywhere.
  bool contains(uintptr_t address) const {
    if (core_.contains(address)) return true;
    const auto next = std::ranges::upper_bound(outliers_, address, {}, &AddressRange::end);
    return next != outliers_.end() && next->contains(address);
  }

 private:
  AddressRange core_;
  std::vector<AddressRange> outliers_;  // in order
};

}  // namespace heapbuddy
