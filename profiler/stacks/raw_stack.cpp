#include "profiler/stacks/raw_stack.h"

#include <algorithm>

namespace heapbuddy {
namespace {

constexpr size_t kInnermostNativeFrames = 3;
constexpr size_t kFramesWithoutOwn = 8;

}  // namespace

RawStack RawStack::shortened() const {
  RawStack cut;
  for (size_t index = 0; index < native_count; ++index) {
    if (index < kInnermostNativeFrames || index + 1 == native_count) {
      cut.addresses[cut.count++] = addresses[index];
    }
  }
  cut.native_count = cut.count;
  const auto* const own =
      std::find(origins.data() + native_count, origins.data() + count, CodeOrigin::kProgram);
  const size_t end = own != origins.data() + count
                         ? own - origins.data() + 1
                         : std::min<size_t>(count, native_count + kFramesWithoutOwn);
  for (size_t index = native_count; index < end; ++index) {
    if (origins[index] == CodeOrigin::kGenerated) continue;
    cut.origins[cut.count] = origins[index];
    cut.addresses[cut.count++] = addresses[index];
  }
  return cut;
}

}  // namespace heapbuddy
