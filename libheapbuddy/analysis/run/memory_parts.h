#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

constexpr const char* kLiveObjectsPart = "live objects";
constexpr const char* kGarbagePart = "garbage not yet collected";
constexpr const char* kManagedFreePart = "free space in the managed heap";
constexpr const char* kMallocFreePart = "malloc's free space";
constexpr const char* kRuntimePart = "JIT code and runtime metadata";
// Only in a run that has some. Like kProfilerPart, it is not the program's.
constexpr const char* kKeptForProfilerPart = "metadata kept only while profiled";
constexpr const char* kStacksPart = "thread stacks";
constexpr const char* kFilesPart = "mapped files";
constexpr const char* kProfilerPart = "heap-buddy itself";

struct MemoryPart {
  std::string name;
  uint64_t bytes = 0;
};

// Whose RSS is at one moment. The parts and the remainder add up to it.
struct MemoryParts {
  uint64_t time_us = 0;
  uint64_t rss_bytes = 0;
  std::vector<MemoryPart> parts;
  uint64_t unexplained_bytes = 0;

  uint64_t bytes_of(std::string_view name) const;
};

// From Mono's start to the program's end, with the same parts in each. Without native=on there are
// only the managed heap's and the profiler's, and those are sizes, which need not all be resident.
// Empty if the log has no RSS.
std::vector<MemoryParts> memory_over_time(const Profile& profile);

// The kernel's figure, or in an older log the highest reading.
uint64_t peak_rss_of(const Profile& profile);

}  // namespace heapbuddy
