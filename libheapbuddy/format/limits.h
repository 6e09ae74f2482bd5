#pragma once

#include <cstddef>
#include <cstdint>

// The most that a log may hold. The module stays within these, and readers refuse what exceeds
// them, so that no number in a file decides how much memory a reader takes.
namespace heapbuddy {

constexpr size_t kMaxRecordBytes = size_t{64} << 20;
constexpr uint32_t kMaxTypes = 500'000;
constexpr uint32_t kMaxMethods = 1'000'000;
constexpr uint32_t kMaxFiles = 1'000'000;
constexpr uint32_t kMaxFrames = 4'000'000;
constexpr uint32_t kMaxStacks = 10'000'000;
constexpr uint32_t kMaxStackDepth = 1024;
constexpr size_t kMaxNameBytes = size_t{128} << 20;  // all names together

// Readers pass over later notices, and the rest of a longer reason.
constexpr size_t kMaxNotices = 100;
constexpr size_t kMaxReasonBytes = 100;

// Programs that generate assemblies could otherwise fill the log with their names.
constexpr size_t kMaxMissingLines = 1000;

// The ceiling of the max-contexts key. Past the cap come the overflow contexts: so many that keep
// their innermost frames, and one without frames for each type.
constexpr uint32_t kMaxContextCap = 2'000'000;
constexpr uint32_t kMaxOverflowSites = 50'000;
constexpr uint32_t kMaxContexts = kMaxContextCap + kMaxOverflowSites + kMaxTypes;

// Throws FormatError if there are `most` of them already.
void require_room(const char* what, size_t count, size_t max);

// Throws FormatError unless `id` is one of the first `count` of its `kind`.
void require_defined(const char* kind, uint64_t id, size_t count);

}  // namespace heapbuddy
