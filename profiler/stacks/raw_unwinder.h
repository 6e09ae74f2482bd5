#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <mutex>
#include <optional>

#include "libheapbuddy/format/limits.h"
#include "profiler/stacks/frame_rule.h"
#include "profiler/stacks/frame_step.h"
#include "profiler/stacks/raw_stack.h"
#include "profiler/support/address_range.h"
#include "profiler/support/address_set.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

// Walks a stack from inside malloc, where the caller may be Mono with any of its locks held, or the
// thread that has stopped the world. So unlike Unwinder it never calls Mono or malloc, never waits
// for a lock, and names nothing. It learns where managed code is from add_method().
class RawUnwinder {
 public:
  using Word = uintptr_t;
  // As read_frame_rule(). Null on a processor without frame rules, where a stack is one address.
  using RuleReader = FrameRule (*)(uintptr_t return_address,
                                   const std::optional<ManagedCode>& managed);

  explicit RawUnwinder(RuleReader read_rule, AddressRange runtime_code = {})
      : read_rule_(read_rule), runtime_code_(runtime_code) {}

  // These three are not for a hook or a pause.
  void add_method(AddressRange code, CodeOrigin origin);
  // Mono does not announce a precompiled method that is only called directly, so within an image
  // such a method's start is found by its prologue.
  void set_precompiled_images(std::span<const AddressRange> images);
  void forget_rules();

  // Changes when an address may have come to mean other code.
  uint32_t version() const { return version_.load(std::memory_order_acquire); }
  // The same for a shortened stack, and so far more rarely in a program that generates code.
  uint32_t lasting_version() const { return lasting_version_.load(std::memory_order_acquire); }

  // Calls `visit(return_address, rule)` from the innermost frame outward, until it returns false.
  // Reads nothing outside `stack`. True if it reached the thread's outermost frame.
  template <class Visit>
  bool walk(HookFrame start, AddressRange stack, Visit visit) {
    if (read_rule_ == nullptr || !stack.contains(reinterpret_cast<uintptr_t>(start.pointer()))) {
      visit(start.return_address(), FrameRule::bare(CodeKind::kNative));
      return false;
    }
    FramePosition at(start);
    for (CodeKind callee = CodeKind::kNative;;) {
      const uintptr_t address = at.return_address();
      const FrameRule rule = rule_for(address);
      if (rule.kind == CodeKind::kOutermost) return true;
      // A trampoline's layout is a guess, which holds only if managed code called it.
      if (callee == CodeKind::kTrampoline && rule.kind != CodeKind::kManaged) return false;
      const bool is_far_guess = rule.kind == CodeKind::kTrampoline &&
                                at.fp > reinterpret_cast<Word>(at.slot + kMaxTrampolineWords);
      if (!visit(address, rule) || is_far_guess ||
          !at.step(rule, reinterpret_cast<const Word*>(stack.end))) {
        return false;
      }
      callee = rule.kind;
    }
  }

  // A short one ends after a few of the program's own frames, or a few more of any.
  RawStack take(HookFrame start, AddressRange stack, bool is_short = false);

 private:
  static constexpr uintptr_t kMaxTrampolineWords = 256;

  SharedMap& rules_with(uintptr_t return_address) {
    return runtime_code_.contains(return_address) ? runtime_rules_ : rules_;
  }
  FrameRule rule_for(uintptr_t return_address) {
    const uint64_t word = rules_with(return_address).find(return_address);
    return word != 0 ? FrameRule::from_word(word) : learn(return_address);
  }

  FrameRule learn(uintptr_t return_address);
  FrameRule read(uintptr_t return_address, FrameRule native);
  void clear_rules(bool is_lasting_code_gone);

  const RuleReader read_rule_;
  const AddressRange runtime_code_;
  // By return address; a managed rule's `frame` is its CodeOrigin. Nearly every malloc of Mono's
  // needs a few for Mono's own code, and a table of only those is small enough to stay in the
  // processor's cache.
  SharedMap runtime_rules_;
  SharedMap rules_;
  AddressSet ruled_units_;    // the units of code that have a rule
  AddressSet lasting_units_;  // those that have had one outside generated code, in this version
  SharedMap methods_;         // by first unit: the end, with the origin in the top bits
  AddressSet method_starts_;  // has all keys of that, and is far quicker to scan
  std::array<AddressRange, 256> images_;
  size_t image_count_ = 0;
  std::atomic<uint32_t> version_{0};
  std::atomic<uint32_t> lasting_version_{0};
  std::timed_mutex lock_;  // for all but reading the rules
};

}  // namespace heapbuddy
