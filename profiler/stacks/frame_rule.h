#pragma once

#include <bit>
#include <cstdint>
#include <optional>

#include "libheapbuddy/base/mapped_vector.h"
#include "profiler/stacks/hook_frame.h"

namespace heapbuddy {

// How to step from one return address to the next. The frame's top is just above the next
// return address, and fp is the frame pointer: rbp or x29. Distances are in 8-byte words.
struct FrameLayout {
  bool is_from_fp = false;  // the top is measured from fp, not from the stack pointer
  uint32_t words_to_top = 0;
  uint32_t fp_words_below_top = 0;  // where the caller's fp was saved; 0 if it is untouched
  bool is_outermost = false;
  // The function aligned its stack, so no distance is fixed. The top's address is stored
  // `words_to_top` below fp, which points at the caller's fp. Every thread-pool thread has one.
  bool is_realigned = false;
  // From the top to the caller's stack pointer (DWARF's CFA). Only arm64 keeps anything there.
  uint32_t words_above_top = 0;

  bool operator==(const FrameLayout&) const = default;
};

// fp points at the caller's fp, and the return address comes next.
constexpr FrameLayout kFramePointerLayout = {true, 2, 2};

enum class CodeKind : uint8_t {
  kUnknown,
  kUnusable,
  kNative,
  kOutermost,  // where the thread began
  kWrapper,    // managed, but the runtime's own, and hidden
  kManaged,
  kTrampoline,  // no unwind information; the layout was guessed, and Mono's walk agreed
  kThrow,       // the trampoline by which managed code throws
};

// All that is known about one return address, in the one word that a SharedMap holds.
struct FrameRule {
  // Most of a frame lies on one side of its return address, and that side gets the bits.
  static constexpr unsigned kToTopBits = kCallsPushReturnAddress ? 18 : 13;
  static constexpr unsigned kBelowTopBits = kCallsPushReturnAddress ? 17 : 6;
  static constexpr unsigned kAboveTopBits = 36 - kToTopBits - kBelowTopBits;

  CodeKind kind : 3;
  bool is_from_fp : 1;
  bool is_realigned : 1;
  uint64_t words_to_top : kToTopBits;
  uint64_t fp_words_below_top : kBelowTopBits;
  uint64_t words_above_top : kAboveTopBits;
  uint64_t frame : 22;    // of managed code
  bool follows_call : 1;  // the same: the instruction before it is known to be a call

  static constexpr FrameRule bare(CodeKind kind) {
    return FrameRule{kind, false, false, 0, 0, 0, 0, false};
  }

  static FrameRule of(CodeKind kind, const std::optional<FrameLayout>& layout, uint32_t frame = 0) {
    if (layout && layout->is_outermost) return bare(CodeKind::kOutermost);
    if (!layout || layout->words_to_top >> kToTopBits != 0 ||
        layout->fp_words_below_top >> kBelowTopBits != 0 ||
        layout->words_above_top >> (kCallsPushReturnAddress ? 0 : kAboveTopBits) != 0) {
      return bare(CodeKind::kUnusable);
    }
    return FrameRule{kind,
                     layout->is_from_fp,
                     layout->is_realigned,
                     layout->words_to_top,
                     layout->fp_words_below_top,
                     layout->words_above_top,
                     frame,
                     false};
  }

  const uintptr_t* caller_sp(const uintptr_t* top) const {
    return kCallsPushReturnAddress ? top : top + words_above_top;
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
