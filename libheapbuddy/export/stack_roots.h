#pragma once

#include <string_view>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// The made-up outermost frame of an exported backtrace that is not whole; empty for one that is.
constexpr std::string_view name_of_root(StackId root) {
  return root == kTruncatedStack  ? "[frames past the depth limit]"
         : root == kOverflowStack ? "[backtraces past the max-contexts limit]"
                                  : "";
}

}  // namespace heapbuddy
