#include "profiler/stacks/x86_64/jit_prologue.h"

#include <algorithm>
#include <initializer_list>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy::x86_64 {
namespace {

// Mono reserves a large frame a page at a time, and touches each page.
constexpr uint32_t kProbedBytes = 0x1000;

bool consume(Bytes& code, std::initializer_list<uint8_t> instruction) {
  if (code.size() < instruction.size() ||
      !std::equal(instruction.begin(), instruction.end(), code.begin())) {
    return false;
  }
  code = code.subspan(instruction.size());
  return true;
}

std::optional<uint32_t> consume_operand(Bytes& code, size_t bytes) {
  if (code.size() < bytes) return std::nullopt;
  const uint32_t operand = bytes == 0   ? 0
                           : bytes == 1 ? code[0]
                                        : load_little_endian<uint32_t>(code.data());
  code = code.subspan(bytes);
  return operand;
}

// Callee-saved registers are stored first, in the order rbx, rbp, r12 to r15.
std::optional<uint32_t> consume_store(Bytes& code, uint8_t register_number) {
  const auto modrm = [&](unsigned mode) {
    return static_cast<uint8_t>(mode << 6 | register_number << 3 | 4);
  };
  if (consume(code, {0x48, 0x89, modrm(0), 0x24})) return 0;  // mov [rsp], register
  if (consume(code, {0x48, 0x89, modrm(1), 0x24})) return consume_operand(code, 1);
  if (consume(code, {0x48, 0x89, modrm(2), 0x24})) return consume_operand(code, 4);
  return std::nullopt;
}

// sub rsp, 0x1000; test [rsp], rsp
bool consume_probe(Bytes& code) {
  return consume(code, {0x48, 0x81, 0xec, 0, 0x10, 0, 0, 0x48, 0x85, 0x24, 0x24});
}

// The frame's size in bytes. Up to ten pages are probed one by one, and more in a loop.
std::optional<uint64_t> consume_reservation(Bytes& code) {
  uint64_t pages = 0;
  if (consume(code, {0xb8})) {  // mov eax, N
    pages = consume_operand(code, 4).value_or(0);
    // sub rax, 1; cmp rax, 0; jne to the probe
    if (pages == 0 || !consume_probe(code) ||
        !consume(code, {0x48, 0x83, 0xe8, 1, 0x48, 0x83, 0xf8, 0, 0x75, 0xeb})) {
      return std::nullopt;
    }
  }
  while (consume_probe(code)) ++pages;

  // With the return address a frame is a multiple of 16 bytes, so there is always a rest.
  std::optional<uint32_t> rest;  // sub rsp, N
  if (consume(code, {0x48, 0x83, 0xec})) {
    rest = consume_operand(code, 1);
  } else if (consume(code, {0x48, 0x81, 0xec})) {
    rest = consume_operand(code, 4);
  }
  if (!rest || *rest >= kProbedBytes || *rest % 8 != 0) return std::nullopt;
  return pages * kProbedBytes + *rest;
}

}  // namespace

std::optional<FrameLayout> layout_from_prologue(Bytes code) {
  // Every method whose stack pointer varies (stackalloc, finally, filters) has a frame pointer.
  if (consume(code, {0x55, 0x48, 0x8b, 0xec})) return kFramePointerLayout;

  const std::optional<uint64_t> reserved = consume_reservation(code);
  if (!reserved || *reserved > UINT32_MAX) return std::nullopt;

  constexpr uint8_t kRbx = 3;
  constexpr uint8_t kRsp = 4;
  constexpr uint8_t kRbp = 5;
  FrameLayout layout{false, static_cast<uint32_t>(*reserved / 8 + 1)};
  // A wrapper that leaves managed code, or its domain, first notes rsp and rbp for Mono's own walk.
  if (consume_store(code, kRsp) && !consume_store(code, kRbp)) return std::nullopt;
  consume_store(code, kRbx);
  if (const std::optional<uint32_t> offset = consume_store(code, kRbp)) {
    if (*offset >= *reserved) return std::nullopt;
    layout.fp_words_below_top = layout.words_to_top - *offset / 8;
  }
  return layout;
}

bool ends_with_call(Bytes code) {
  if (code.size() < 5) return false;
  Bytes end = code.last(3);
  return code.last(5)[0] == 0xe8 || consume(end, {0x41, 0xff, 0xd3});  // call N, or call r11
}

std::optional<FrameLayout> layout_of_throw(Bytes code) {
  Bytes end = code.last(std::min<size_t>(code.size(), 4));
  if (!consume(end, {0x41, 0xff, 0xd3, 0xcc})) return std::nullopt;  // call r11; int3
  const std::optional<FrameLayout> layout = layout_from_prologue(code);
  return layout && !layout->is_from_fp ? layout : std::nullopt;
}

}  // namespace heapbuddy::x86_64
