#include "profiler/mono/sgen/phase_counters.h"

#include <optional>
#include <string_view>

namespace heapbuddy {
namespace {

struct Timer {
  std::string_view name;
  CollectionKind kind;
  Phase phase;
};

constexpr auto kMinor = CollectionKind::kMinor;
constexpr auto kMajor = CollectionKind::kMajor;

// Scanning includes the copying that it causes. The sweep is only its part inside the pause.
constexpr std::array<Timer, PhaseCounters::kCount - 1> kTimers = {{
    {"Minor pinning", kMinor, kPin},
    {"Minor scan remembered set", kMinor, kRememberedSet},
    {"Minor scan pinned", kMinor, kRoots},
    {"Minor scan roots", kMinor, kRoots},
    {"Major pinning", kMajor, kPin},
    {"Major scan mod union blocks", kMajor, kRememberedSet},
    {"Major scan mod union los", kMajor, kRememberedSet},
    {"Major scan pinned", kMajor, kRoots},
    {"Major scan roots", kMajor, kRoots},
    {"Major finish gray stack", kMajor, kMarkAndCopy},
    {"Major free big objects", kMajor, kSweep},
    {"Major LOS sweep", kMajor, kSweep},
    {"Major sweep", kMajor, kSweep},
}};
constexpr uint64_t kNanosecondsPerTick = 100;

constexpr size_t kPinnedIndex = kTimers.size();
constexpr std::string_view kPinnedName = "Number of pinned objects";

}  // namespace

void PhaseCounters::find_counters() {
  mono.counters_foreach(
      [](MonoCounter* counter, void* self) -> mono_bool {
        const std::string_view name = mono.counter_get_name(counter);
        for (size_t index = 0; index < kCount; ++index) {
          if (name == (index == kPinnedIndex ? kPinnedName : kTimers[index].name) &&
              mono.counter_get_size(counter) == sizeof(uint64_t)) {
            static_cast<PhaseCounters*>(self)->counters_[index] = counter;
          }
        }
        return true;
      },
      this);
}

void PhaseCounters::restart(const WorldStopped& /*stopped*/) {
  for (size_t index = 0; index < kCount; ++index) starts_[index] = read(index);
}

void PhaseCounters::fill(const WorldStopped& /*stopped*/, Collection& collection) const {
  for (size_t index = 0; index < kTimers.size(); ++index) {
    const uint64_t ticks = read(index) - starts_[index];
    if (kTimers[index].kind != collection.kind || ticks == 0) continue;
    std::optional<uint64_t>& phase = collection.phases_ns[kTimers[index].phase];
    phase = phase.value_or(0) + ticks * kNanosecondsPerTick;
  }
  if (counters_[kPinnedIndex] != nullptr) {
    collection.pinned_objects = read(kPinnedIndex) - starts_[kPinnedIndex];
  }
}

uint64_t PhaseCounters::read(size_t index) const {
  uint64_t value = 0;
  if (MonoCounter* counter = counters_[index]) mono.counters_sample(counter, &value, sizeof(value));
  return value;
}

}  // namespace heapbuddy
