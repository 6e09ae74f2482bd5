#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "profiler/stacks/frame_rule.h"
#include "profiler/support/address_set.h"
#include "profiler/support/shared_map.h"

namespace heapbuddy {

// One FrameRule for each return address, learnt once and shared by all threads.
class UnwindRules {
 public:
  // Reads the rule from the code, or answers kUnknown. It calls into Mono, which may stop the
  // thread for a collection, so no lock is held across it.
  using RuleReader = std::function<FrameRule(uintptr_t return_address)>;

  explicit UnwindRules(RuleReader read_rule) : read_rule_(std::move(read_rule)) {}

  // kUnknown for code that nobody describes, until add() settles what it is.
  FrameRule rule_for(uintptr_t return_address) {
    const uint64_t word = rules_.find(return_address);
    return word != 0 ? FrameRule::from_word(word) : learn(return_address);
  }

  // A key is a return address, or stands for a call that is known to be real.
  void add(uintptr_t key, FrameRule rule);
  bool has(uintptr_t key) const { return rules_.find(key) != 0; }

  // The key of a call: a hash of both return addresses, with the top bit set so that it is never an
  // address of code.
  static uintptr_t key_of_call(uintptr_t in_caller, uintptr_t in_callee) {
    return (in_caller * 0x9e3779b97f4a7c15 ^ in_callee) | kCallBit;
  }

  // Freed code's addresses are used again. Mono frees a dynamic method's code before it says so,
  // so forget_range() is called for new code instead, before that code can run.
  void forget_range(uintptr_t start, uintptr_t end);
  void forget_all();

  // Changes whenever a rule is forgotten, so that threads drop what they derived from it.
  uint32_t version() const { return version_.load(std::memory_order_acquire); }

  size_t memory_bytes() const { return rules_.memory_bytes(); }

 private:
  static constexpr uintptr_t kCallBit = ~(UINTPTR_MAX >> 1);

  FrameRule learn(uintptr_t return_address);

  SharedMap rules_;
  std::atomic<uint32_t> version_{0};
  RuleReader read_rule_;
  alignas(64) std::mutex lock_;
  AddressSet ruled_words_;  // the words of code in which a return address has had a rule
};

}  // namespace heapbuddy
