#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

// How to step from one return address to the next on x86-64. The frame's top (DWARF's CFA) is
// just above the next return address. Distances are in 8-byte words.
struct FrameLayout {
  bool is_from_rbp = false;  // the top is measured from rbp, not from the stack pointer
  uint32_t words_to_top = 0;
  uint32_t rbp_words_below_top = 0;  // where the caller's rbp was saved; 0 if it is untouched
  bool is_outermost = false;
  // The function aligned its stack, so no distance is fixed. The top's address is stored
  // `words_to_top` below rbp, which points at the caller's rbp. Every thread-pool thread has one.
  bool is_realigned = false;

  bool operator==(const FrameLayout&) const = default;
};

// push rbp; mov rbp, rsp
constexpr FrameLayout kFramePointerLayout = {true, 2, 2};

enum class CodeKind : uint8_t {
  kUnknown,
  kUnusable,
  kNative,
  kOutermost,  // where the thread began
  kWrapper,    // managed, but the runtime's own, and hidden
  kManaged,
  kTrampoline,  // no unwind information; the layout was guessed, and Mono's walk agreed
};

// All that is known about one return address, in the one word that a SharedMap holds.
struct FrameRule {
  static constexpr uint32_t kMaxWords = (1 << 18) - 1;

  CodeKind kind : 3;
  bool is_from_rbp : 1;
  bool is_realigned : 1;
  uint64_t words_to_top : 19;
  uint64_t rbp_words_below_top : 18;
  uint64_t frame : 22;  // of managed code

  static constexpr FrameRule bare(CodeKind kind) { return FrameRule{kind, false, false, 0, 0, 0}; }

  static FrameRule of(CodeKind kind, const std::optional<FrameLayout>& layout, uint32_t frame = 0) {
    if (layout && layout->is_outermost) return bare(CodeKind::kOutermost);
    if (!layout || layout->words_to_top > kMaxWords || layout->rbp_words_below_top > kMaxWords) {
      return bare(CodeKind::kUnusable);
    }
    return FrameRule{kind,
                     layout->is_from_rbp,
                     layout->is_realigned,
                     layout->words_to_top,
                     layout->rbp_words_below_top,
                     frame};
  }

  static FrameRule from_word(uint64_t word) { return std::bit_cast<FrameRule>(word); }
  uint64_t word() const { return std::bit_cast<uint64_t>(*this); }
};

// A method that Mono has compiled, as seen from a return address in it.
struct ManagedCode {
  Bytes instructions;
  std::optional<uint32_t> frame;  // nothing for a runtime wrapper
};

}  // namespace heapbuddy
