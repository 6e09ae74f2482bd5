#include "profiler/stacks/arm64/jit_prologue.h"

#include <cstdint>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy::arm64 {
namespace {

// An instruction, with zeros in the place of its immediate operand.
struct Pattern {
  uint32_t bits;
  unsigned operand_shift = 0;
  unsigned operand_bits = 0;
};

constexpr Pattern kPushRecord = {0xa9a07bfd, 15, 6};    // stp x29, x30, [sp, 8 * N - 512]!
constexpr Pattern kLoadSize = {0xd2800010, 5, 16};      // movz x16, N
constexpr Pattern kLoadSizeHigh = {0xf2a00010, 5, 16};  // movk x16, N, lsl 16
constexpr Pattern kCopyStackPointer = {0x910003f1};     // mov x17, sp
constexpr Pattern kSubtractSize = {0xcb100231};         // sub x17, x17, x16
constexpr Pattern kSetStackPointer = {0x9100023f};      // mov sp, x17
constexpr Pattern kStoreRecord = {0xa9007bfd};          // stp x29, x30, [sp]
constexpr Pattern kSetFramePointer = {0x910003fd};      // mov x29, sp

// The operand, if the next instruction fits the pattern.
std::optional<uint32_t> consume(Bytes& code, Pattern pattern) {
  if (code.size() < sizeof(uint32_t)) return std::nullopt;
  const auto instruction = load_little_endian<uint32_t>(code.data());
  const uint32_t operand_mask = ((1U << pattern.operand_bits) - 1) << pattern.operand_shift;
  if ((instruction & ~operand_mask) != pattern.bits) return std::nullopt;
  code = code.subspan(sizeof(uint32_t));
  return (instruction & operand_mask) >> pattern.operand_shift;
}

// The frame's size in words. One instruction reserves up to 512 bytes, and five or six any more.
std::optional<uint32_t> consume_reservation(Bytes& code) {
  if (const std::optional<uint32_t> operand = consume(code, kPushRecord)) return 64 - *operand;
  const std::optional<uint32_t> low = consume(code, kLoadSize);
  if (!low || *low % 8 != 0) return std::nullopt;
  const uint32_t high = consume(code, kLoadSizeHigh).value_or(0);
  for (const Pattern pattern : {kCopyStackPointer, kSubtractSize, kSetStackPointer, kStoreRecord}) {
    if (!consume(code, pattern)) return std::nullopt;
  }
  return (high << 16 | *low) / 8;
}

}  // namespace

// Every method points x29 at a frame record, the caller's x29 and the return address, with the rest
// of its frame above that.
std::optional<FrameLayout> layout_from_prologue(Bytes code) {
  FrameLayout layout = kFramePointerLayout;
  const std::optional<uint32_t> words = consume_reservation(code);
  if (!words || *words < layout.words_to_top || !consume(code, kSetFramePointer)) {
    return std::nullopt;
  }
  layout.words_above_top = *words - layout.words_to_top;
  return layout;
}

}  // namespace heapbuddy::arm64
