#pragma once

#include <array>
#include <atomic>
#include <cstdint>

#include "libheapbuddy/format/records.h"
#include "profiler/mono/api.h"
#include "profiler/support/world_stopped.h"

namespace heapbuddy {

// SGen's own timers for the phases of a collection, found by their names. A phase whose timer is
// missing or did not advance is left empty: Boehm has none, parallel minors skip two, and nothing
// times a minor's copying.
class PhaseCounters {
 public:
  // Takes Mono's lock on its counters, so not in a pause.
  void find_counters();

  // Starts the interval that fill() reports on.
  void restart(const WorldStopped& stopped);

  // Fills in the phases, and the pinned objects, since restart().
  void fill(const WorldStopped& stopped, Collection& collection) const;

  static constexpr size_t kCount = 14;

 private:
  uint64_t read(size_t index) const;

  std::array<std::atomic<MonoCounter*>, kCount> counters_{};
  std::array<uint64_t, kCount> starts_{};
};

}  // namespace heapbuddy
