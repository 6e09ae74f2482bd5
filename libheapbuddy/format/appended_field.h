#pragma once

#include <cstdint>
#include <optional>

namespace heapbuddy {

// A field that was added to the end of a record after its first release. It reads as empty when the
// record ends before it.
struct AppendedField : std::optional<uint64_t> {
  using optional::optional;
  AppendedField(std::optional<uint64_t> value) : optional(value) {}
};

}  // namespace heapbuddy
