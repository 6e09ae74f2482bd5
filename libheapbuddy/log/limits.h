#pragma once

#include <cstddef>
#include <cstdint>

// The most that a log may hold. The module stays within these, and readers refuse what exceeds
// them, so that no number in a file decides how much memory a reader takes.
namespace heapbuddy {

constexpr size_t kMostRecordBytes = size_t{64} << 20;
constexpr uint32_t kMostTypes = 500'000;
constexpr uint32_t kMostMethods = 1'000'000;
constexpr uint32_t kMostFiles = 1'000'000;
constexpr uint32_t kMostFrames = 4'000'000;
constexpr uint32_t kMostStacks = 10'000'000;
constexpr uint32_t kMostStackDepth = 1024;
constexpr size_t kMostNameBytes = size_t{128} << 20;  // all names together

// Programs that generate assemblies could otherwise fill the log with their names.
constexpr size_t kMostMissingLines = 1000;

// The ceiling of the max-contexts key. Past the cap come the overflow contexts: so many that keep
// their innermost frames, and one without frames for each type.
constexpr uint32_t kMostContextCap = 2'000'000;
constexpr uint32_t kMostOverflowSites = 50'000;
constexpr uint32_t kMostContexts = kMostContextCap + kMostOverflowSites + kMostTypes;

// Throws FormatError if there are `most` of them already.
void require_room(const char* what, size_t count, size_t most);

// Throws FormatError unless `id` is one of the first `count` of its `kind`.
void require_defined(const char* kind, uint64_t id, size_t count);

}  // namespace heapbuddy
