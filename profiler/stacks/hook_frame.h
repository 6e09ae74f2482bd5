#pragma once

#include <cstddef>
#include <cstdint>

namespace heapbuddy {

// On x86-64 a call pushes the return address, so the caller's stack begins just above it. On arm64
// a function saves the address itself, usually beneath the rest of its frame.
#ifdef __aarch64__
constexpr bool kCallsPushReturnAddress = false;
#else
constexpr bool kCallsPushReturnAddress = true;
#endif

// A saved return address, without the signature that arm64's pointer authentication puts in its
// high bits.
[[gnu::always_inline]] inline uintptr_t code_address(uintptr_t saved) {
#ifdef __aarch64__
  register uintptr_t link asm("x30") = saved;
  asm("hint 7" : "+r"(link));  // xpaclri, which does nothing on a processor without the feature
  return link;
#else
  return saved;
#endif
}

// The frame of a hook, where a walk starts. The hook must not end in a tail call.
class HookFrame {
 public:
  // A frame that ends with its return address.
  HookFrame(const uintptr_t* pointer) : pointer_(pointer) {}

  // Of the function that this is inlined into.
  [[gnu::always_inline]] static HookFrame current() {
    HookFrame frame(static_cast<const uintptr_t*>(__builtin_frame_address(0)));
#if defined(__aarch64__) && defined(__clang__)
    frame.end_ = static_cast<const uintptr_t*>(__builtin_sponentry());
#elif defined(__aarch64__)
    frame.end_ = static_cast<const uintptr_t*>(__builtin_dwarf_cfa());
#endif
    return frame;
  }

  // Points at the caller's frame pointer, with the return address after it.
  const uintptr_t* pointer() const { return pointer_; }
  uintptr_t return_address() const { return code_address(pointer_[1]); }

  // The caller's stack pointer.
#ifdef __aarch64__
  const uintptr_t* end() const { return end_; }
#else
  const uintptr_t* end() const { return pointer_ + 2; }
#endif

 private:
  const uintptr_t* pointer_;
#ifdef __aarch64__
  const uintptr_t* end_ = pointer_ + 2;
#endif
};

}  // namespace heapbuddy
