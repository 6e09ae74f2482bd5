#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

namespace heapbuddy {

// Whose a managed method is. Mono generates wrappers and dynamic methods, and the addresses of the
// latter are soon used again.
enum class CodeOrigin : uint8_t { kFramework, kProgram, kGenerated };

// Return addresses, innermost first: native ones down to the first managed frame, then managed
// ones.
struct RawStack {
  static constexpr size_t kMaxNative = 24;
  static constexpr size_t kMaxFrames = kMaxNative + 72;

  // What a report needs most: the innermost native frames, the one that tells the library, and the
  // managed frames up to the program's innermost own one. Generated code is left out.
  RawStack shortened() const;

  uint8_t native_count = 0;
  uint8_t count = 0;
  bool is_whole = false;
  std::array<uintptr_t, kMaxFrames> addresses;
  std::array<CodeOrigin, kMaxFrames> origins;  // of the managed ones
};

}  // namespace heapbuddy
