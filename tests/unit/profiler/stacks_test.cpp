#include <gtest/gtest.h>

#include <random>
#include <set>

#include "profiler/stacks/arm64/jit_prologue.h"
#include "profiler/stacks/raw_unwinder.h"
#include "profiler/stacks/rule_stack_taker.h"
#include "profiler/stacks/unwinder.h"
#include "profiler/stacks/x86_64/jit_prologue.h"

namespace heapbuddy::test {
namespace {

TEST(Prologues, GiveTheFramesLayoutOnX86) {
  const auto layout = [](std::vector<uint8_t> code) { return x86_64::layout_from_prologue(code); };
  EXPECT_EQ(layout({0x55, 0x48, 0x8b, 0xec, 0x48, 0x83, 0xec, 0x20}), kFramePointerLayout);
  EXPECT_EQ(layout({0x48, 0x83, 0xec, 0x18, 0x4c, 0x89, 0x3c, 0x24}), (FrameLayout{false, 4, 0}));
  // sub rsp, 0x188; mov [rsp], rbx; mov [rsp+8], rbp
  EXPECT_EQ(
      layout({0x48, 0x81, 0xec, 0x88, 1, 0, 0, 0x48, 0x89, 0x1c, 0x24, 0x48, 0x89, 0x6c, 0x24, 8}),
      (FrameLayout{false, 50, 49}));
  // sub rsp, 0x58; mov [rsp+0x40], rsp; mov [rsp+0x38], rbp; mov [rsp], rbx; mov [rsp+8], rbp
  EXPECT_EQ(layout({0x48, 0x83, 0xec, 0x58, 0x48, 0x89, 0x64, 0x24, 0x40, 0x48, 0x89, 0x6c,
                    0x24, 0x38, 0x48, 0x89, 0x1c, 0x24, 0x48, 0x89, 0x6c, 0x24, 8}),
            (FrameLayout{false, 12, 11}));
  // Twice sub rsp, 0x1000; test [rsp], rsp. Then sub rsp, 0x38; mov [rsp], rbp
  EXPECT_EQ(layout({0x48, 0x81, 0xec, 0,    0x10, 0,    0,    0x48, 0x85, 0x24, 0x24,  //
                    0x48, 0x81, 0xec, 0,    0x10, 0,    0,    0x48, 0x85, 0x24, 0x24,  //
                    0x48, 0x83, 0xec, 0x38, 0x48, 0x89, 0x2c, 0x24}),
            (FrameLayout{false, 0x2040 / 8, 0x2040 / 8}));
  // The same probe in a loop of 0x11 rounds. Then sub rsp, 0x178
  std::vector<uint8_t> looped = {0xb8, 0x11, 0,    0,    0,    0x48, 0x81, 0xec, 0, 0x10, 0,
                                 0,    0x48, 0x85, 0x24, 0x24, 0x48, 0x83, 0xe8, 1, 0x48, 0x83,
                                 0xf8, 0,    0x75, 0xeb, 0x48, 0x81, 0xec, 0x78, 1, 0,    0};
  EXPECT_EQ(layout(looped), (FrameLayout{false, 0x11180 / 8, 0}));
  looped[19] = 2;
  EXPECT_EQ(layout(looped), std::nullopt) << "another loop";
  EXPECT_EQ(layout({0x48, 0x81, 0xec, 0, 0x10, 0, 0}), std::nullopt) << "a page without its probe";
  EXPECT_EQ(layout({0x41, 0x57, 0x53}), std::nullopt) << "LLVM's";
  EXPECT_EQ(layout({0x48, 0x83, 0xec}), std::nullopt);
}

TEST(Prologues, GiveTheFramesLayoutOnArm64) {
  const auto words_above = [](std::vector<uint32_t> code) -> std::optional<uint32_t> {
    const std::optional<FrameLayout> layout = arm64::layout_from_prologue(
        {reinterpret_cast<const uint8_t*>(code.data()), code.size() * sizeof(uint32_t)});
    return layout ? std::optional(layout->words_above_top) : std::nullopt;
  };
  constexpr uint32_t kSetFp = 0x910003fd;
  EXPECT_EQ(words_above({0xa9bf7bfd, kSetFp}), 0U);   // stp x29, x30, [sp, -16]!
  EXPECT_EQ(words_above({0xa9a07bfd, kSetFp}), 62U);  // stp x29, x30, [sp, -512]!
  // x16 = 0x210, then 0x10210; sp -= x16, by way of x17; stp x29, x30, [sp]
  std::vector<uint32_t> large = {0xd2804210, 0x910003f1, 0xcb100231,
                                 0x9100023f, 0xa9007bfd, kSetFp};
  EXPECT_EQ(words_above(large), 0x200U / 8);
  large.insert(large.begin() + 1, 0xf2a00030);
  EXPECT_EQ(words_above(large), 0x10200U / 8);
  large.pop_back();
  EXPECT_EQ(words_above(large), std::nullopt);
  EXPECT_EQ(words_above({0xa9bf7bfd, 0xd503201f}), std::nullopt) << "x29 is not set";
  EXPECT_EQ(words_above({0xa9817bfd, kSetFp}), std::nullopt) << "sp goes up";
}

#if defined(__x86_64__) || defined(__aarch64__)
FrameRule read_native_rule(uintptr_t return_address, const std::optional<ManagedCode>& managed) {
  return read_frame_rule(kCallsPushReturnAddress ? x86_64::kProcessor : arm64::kProcessor,
                         return_address, managed);
}

// Calls beneath frames of several shapes, each of which notes its true return address.
class NativeFrames : public testing::Test {
 protected:
  [[gnu::noinline]] void hook() {
    note(__builtin_return_address(0));
    taken_ = RawUnwinder(read_native_rule).take(HookFrame::current(), own_stack_bounds());
  }
  [[gnu::noinline]] void large() {
    std::array<volatile char, 70'000> locals;
    hook();
    locals[0] = 0;
    note(__builtin_return_address(0));
  }
  [[gnu::noinline]] void varying(size_t bytes) {
    static_cast<volatile char*>(alloca(bytes))[0] = 0;
    large();
    note(__builtin_return_address(0));
  }
  void note(void* address) { expected_.push_back(reinterpret_cast<uintptr_t>(address)); }

  std::vector<uintptr_t> expected_;
  RawStack taken_;
};

TEST_F(NativeFrames, AreWalkedByTheUnwindTablesToTheThreadsStart) {
  varying(1000 + expected_.size());
  EXPECT_TRUE(taken_.is_whole);
  ASSERT_GT(taken_.count, 3U);
  EXPECT_EQ(std::vector(taken_.addresses.begin(), taken_.addresses.begin() + 3), expected_);
  const int on_the_stack = 0;
  EXPECT_EQ(read_native_rule(reinterpret_cast<uintptr_t>(&on_the_stack), {}).kind,
            CodeKind::kUnknown);
}
#endif

// A return address belongs to the code before it, so a range owns its end and not its start.
TEST(UnwindRules, ForgetExactlyTheReturnAddressesOfNewCode) {
  UnwindRules rules([](uintptr_t) { return FrameRule::bare(CodeKind::kUnknown); });
  std::mt19937 random(1);
  // These lie around a multiple of 64 kB, where the bitmap of ruled words changes its region.
  constexpr uintptr_t kLowest = 0x7f00'0000'ff00;
  constexpr uintptr_t kCount = 0x200;
  std::set<uintptr_t> expected;
  for (int step = 0; step < 2000; ++step) {
    rules.add(*expected.insert(kLowest + random() % kCount).first,
              FrameRule::bare(CodeKind::kWrapper));
    const uintptr_t start = kLowest + random() % kCount;
    const uintptr_t end = start + random() % 20;
    const uint32_t version = rules.version();
    rules.forget_range(start, end);
    const size_t forgotten =
        std::erase_if(expected, [&](uintptr_t one) { return one > start && one <= end; });
    ASSERT_EQ(rules.version() != version, forgotten != 0);
    for (uintptr_t one = kLowest; one < kLowest + kCount; ++one) {
      ASSERT_EQ(rules.has(one), expected.contains(one));
    }
  }
}

// A made-up stack, whose frame pointer is its first word.
class Walks : public testing::Test {
 protected:
  enum Address : uintptr_t {
    kInNative = 0x10000,
    kInHandler,
    kInWrapper,
    kInRealigned,
    kInFirst,
    kInSecond,
    kInTrampoline,
    kInThrow,
    kInStart
  };

  Walks() {
    const FrameLayout two_words = {false, 2, 0};
    rules_.add(kInNative, FrameRule::of(CodeKind::kNative, two_words));
    rules_.add(kInHandler, FrameRule::of(CodeKind::kNative, two_words));
    rules_.add(kInWrapper, FrameRule::of(CodeKind::kWrapper, two_words));
    rules_.add(kInRealigned,
               FrameRule::of(CodeKind::kNative, FrameLayout{true, 1, 0, false, true}));
    rules_.add(kInFirst, FrameRule::of(CodeKind::kManaged, two_words, first_));
    rules_.add(kInSecond, FrameRule::of(CodeKind::kManaged, two_words, second_));
    rules_.add(kInTrampoline, FrameRule::of(CodeKind::kTrampoline, FrameLayout{false, 2, 2}));
    rules_.add(kInThrow, FrameRule::of(CodeKind::kThrow, two_words));
    rules_.add(kInStart, FrameRule::bare(CodeKind::kOutermost));
    unwinder_.set_stack(address_of(0), address_of(stack_.size()));
  }

  uintptr_t address_of(size_t index) { return reinterpret_cast<uintptr_t>(stack_.data() + index); }
  std::optional<std::vector<FrameId>> walk() {
    if (!unwinder_.walk(stack_.data())) return std::nullopt;
    unwinder_.cache_context(stack_.data(), {0, type_, 0});
    return unwinder_.frames();
  }
  bool is_recognized() { return unwinder_.recognize(stack_.data(), 0) != nullptr; }
  void confirm_guesses() {
    for (const Unwinder::Guess& guess : unwinder_.guesses()) rules_.add(guess.key, guess.rule);
  }

  ContextTable contexts_{64, 100};
  TypeId type_ = contexts_.type_named("T");
  FrameId first_ = contexts_.frame_at(contexts_.method_named("First", ""), "", 0);
  FrameId second_ = contexts_.frame_at(contexts_.method_named("Second", ""), "", 0);
  UnwindRules rules_{
      [](uintptr_t /*return_address*/) { return FrameRule::bare(CodeKind::kUnusable); }};
  Unwinder unwinder_{rules_, contexts_};
  std::array<uintptr_t, 20> stack_{};
};

TEST_F(Walks, DoubtEachCallFromAWrapperIntoNativeCodeUntilItIsConfirmed) {
  stack_ = {0, kInNative, 0, kInWrapper, 0, kInFirst, 0, kInStart};
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_EQ(unwinder_.guesses().size(), 1U);
  EXPECT_FALSE(is_recognized());
  confirm_guesses();
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_TRUE(unwinder_.guesses().empty());
  EXPECT_TRUE(is_recognized());

  stack_[1] = kInHandler;
  EXPECT_FALSE(is_recognized());
  walk();
  EXPECT_EQ(unwinder_.guesses().size(), 1U);
  stack_[3] = kInFirst;
  EXPECT_EQ(walk(), std::nullopt) << "no call instruction is known there";
}

#ifdef __x86_64__
TEST_F(Walks, LeaveOutAThrowersFramesAsMonoDoesButOnlyWhileItThrows) {
  stack_ = {0, kInThrow, 0, kInSecond, 0, kInNative, 0, kInWrapper, 0, kInFirst, 0, kInStart};
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_FALSE(is_recognized());
  confirm_guesses();
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_TRUE(is_recognized());

  rules_.add(UnwindRules::key_of_call(kInWrapper, 0), FrameRule::bare(CodeKind::kWrapper));
  stack_[1] = kInWrapper;
  EXPECT_FALSE(is_recognized());
  EXPECT_EQ(walk(), (std::vector{second_, first_}));
  stack_[1] = kInThrow;
  EXPECT_EQ(walk(), std::vector{first_});
  stack_[3] = kInWrapper;
  EXPECT_EQ(walk(), std::nullopt);
}
#endif

// The same stack, taken by the rules and checked against a runtime that says `runtimes_`.
class SelfCheck : public Walks {
 protected:
  static constexpr TypeId kAbort = 1;

  SelfCheck() { thread_.unwinder.set_stack(address_of(0), address_of(stack_.size())); }

  bool takes(const std::vector<FrameId>& frames, TypeId type = 0) {
    const AllocationSite* const known = StackTaker::recognize(thread_, stack_.data(), type);
    return (known != nullptr ? known->context
                             : taker_.context_of(thread_, stack_.data(), {type, type, 0})) ==
           contexts_.context_of(frames, type);
  }

  std::vector<FrameId> runtimes_;
  int warnings_ = 0;
  ThreadStack thread_{rules_, contexts_};
  RuleStackTaker taker_{
      contexts_,
      rules_,
      [this] { return runtimes_; },
      {false, [](TypeId type) { return type == kAbort; }, [this] { ++warnings_; }}};
};

TEST_F(SelfCheck, AcceptsTheSameFrames) {
  stack_ = {0, kInWrapper, 0, kInSecond, 0, kInFirst, 0, kInStart};
  runtimes_ = {second_, first_};
  rules_.add(UnwindRules::key_of_call(kInWrapper, 0), FrameRule::bare(CodeKind::kWrapper));
  EXPECT_TRUE(takes(runtimes_));
  EXPECT_EQ(thread_.fast_unwinds.get(), 1U);
  EXPECT_EQ(warnings_, 0);
}

TEST_F(SelfCheck, RefusesInventedOuterFramesAndUsesTheRuntimesWalkFromThenOn) {
  stack_ = {0, kInWrapper, 0, kInSecond, 0, kInFirst, 0, kInStart};
  runtimes_ = {second_};
  rules_.add(UnwindRules::key_of_call(kInWrapper, 0), FrameRule::bare(CodeKind::kWrapper));
  EXPECT_TRUE(takes({second_}, kAbort));
  runtimes_ = {first_};
  EXPECT_TRUE(takes({first_}));
  EXPECT_EQ(thread_.mismatches.get(), 1U);
  EXPECT_EQ(thread_.fallback_unwinds.get(), 2U);
  EXPECT_EQ(warnings_, 1);
}

#ifdef __aarch64__
TEST_F(Walks, DoubtEachCallOfATrampolineUntilItIsConfirmed) {
  stack_ = {address_of(2), kInTrampoline, 0, kInFirst, 0, kInStart};
  EXPECT_EQ(walk(), std::vector{first_});
  confirm_guesses();
  walk();
  EXPECT_TRUE(is_recognized());

  stack_[3] = kInSecond;
  EXPECT_EQ(walk(), std::vector{second_});
  EXPECT_FALSE(is_recognized());
}
#endif

TEST_F(SelfCheck, GoesPastATrampolineOnlyInAThreadThatWasAborted) {
  stack_ = {address_of(6), kInWrapper, 0, kInSecond, 0, kInTrampoline, 0, kInFirst, 0, kInStart};
  runtimes_ = {second_};
  walk();
  confirm_guesses();
  EXPECT_TRUE(takes({second_, first_}, kAbort));
  EXPECT_EQ(warnings_, 0);
  thread_.was_interrupted = false;
  EXPECT_TRUE(takes({second_}));
  EXPECT_EQ(warnings_, 1);
}

TEST_F(Walks, FollowTheStoredTopOfARealignedFrame) {
  stack_ = {address_of(4),
            kInRealigned,
            0,
            address_of(8),
            0,
            0,
            0,
            kInWrapper,
            0,
            kInFirst,
            0,
            kInStart,
            0,
            kInWrapper,
            0,
            kInSecond,
            0,
            kInStart};
  walk();
  confirm_guesses();
  EXPECT_EQ(walk(), std::vector{first_});
  EXPECT_TRUE(is_recognized());

  stack_[3] = address_of(14);
  EXPECT_FALSE(is_recognized());
  EXPECT_EQ(walk(), std::vector{second_});
  for (const uintptr_t outside : {uintptr_t{0}, address_of(stack_.size()) + 8}) {
    stack_[3] = outside;
    EXPECT_EQ(walk(), std::nullopt);
  }
}

// A program that calls and returns at random, on a made-up stack that keeps whatever returned calls
// left on it. Its parameter is max-contexts.
class RandomCalls : public testing::TestWithParam<uint32_t> {
 protected:
  static constexpr uintptr_t kFirstCall = 0x10000;
  static constexpr uintptr_t kInStart = 0x20000;
  static constexpr size_t kMethods = 4;
  static constexpr size_t kCallsPerMethod = 2;
  // One leaves fp alone, one uses it for a local, and two reserve a varying room beneath it.
  static constexpr std::array<FrameLayout, kMethods> kLayouts = {
      FrameLayout{false, 2, 0}, FrameLayout{false, 4, 3}, kFramePointerLayout, kFramePointerLayout};

  struct Call {
    size_t slot;  // of its return address
    uintptr_t fp;
    size_t method;
    FrameId frame;
  };

  RandomCalls() {
    for (size_t call = 0; call < kMethods * kCallsPerMethod; ++call) {
      const MethodId method = contexts_.method_named(std::to_string(call / kCallsPerMethod), "");
      frames_.push_back(contexts_.frame_at(method, "file", call + 1));
      rules_.add(
          kFirstCall + call,
          FrameRule::of(CodeKind::kManaged, kLayouts[call / kCallsPerMethod], frames_.back()));
    }
    rules_.add(kInStart, FrameRule::bare(CodeKind::kOutermost));
    rules_.add(kInWrapper, FrameRule::of(CodeKind::kWrapper, kLayouts[0]));
    rules_.add(UnwindRules::key_of_call(kInWrapper, 0), FrameRule::bare(CodeKind::kWrapper));
    stack_.back() = kInStart;
    unwinder_.set_stack(address_of(0), address_of(stack_.size()));
  }

  uintptr_t address_of(size_t index) { return reinterpret_cast<uintptr_t>(stack_.data() + index); }

  void go_on_in(Call& call) {
    const size_t number = call.method * kCallsPerMethod + random_() % kCallsPerMethod;
    stack_[call.slot] = kFirstCall + number;
    call.frame = frames_[number];
  }

  void enter() {
    const size_t top = calls_.empty() ? stack_.size() : calls_.back().slot + 1;
    Call call = {0, calls_.empty() ? 0 : calls_.back().fp, random_() % kMethods, 0};
    const FrameLayout& layout = kLayouts[call.method];
    call.slot = top - layout.words_to_top - 1 - (layout.is_from_fp ? random_() % 2 * 2 : 0);
    if (layout.fp_words_below_top != 0) {
      stack_[top - layout.fp_words_below_top] = call.fp;
      call.fp = layout.is_from_fp ? address_of(top - 2) : random_();
    }
    go_on_in(calls_.emplace_back(call));
  }

  // Returns the hook's frame pointer.
  const uintptr_t* call_hook() {
    const size_t slot = calls_.back().slot - 2;
    stack_[slot] = kInWrapper;
    stack_[slot - 1] = calls_.back().fp;
    return &stack_[slot - 1];
  }

  static constexpr uintptr_t kInWrapper = 0x30000;
  std::mt19937 random_{1};
  ContextTable contexts_{64, GetParam()};
  UnwindRules rules_{
      [](uintptr_t /*return_address*/) { return FrameRule::bare(CodeKind::kUnusable); }};
  Unwinder unwinder_{rules_, contexts_};
  std::array<uintptr_t, 400> stack_{};
  std::vector<FrameId> frames_;
  std::vector<Call> calls_;
};

TEST_P(RandomCalls, GetTheContextOfTheirTrueFramesWhetherWalkedOrRecognized) {
  const std::array types = {contexts_.type_named("A"), contexts_.type_named("B")};
  size_t recognized = 0;
  for (size_t step = 0; step < 60'000; ++step) {
    // Now and then the calls go deeper than an overflow context's frames.
    const size_t base = step / 5000 % 2 * 40;
    if (step % 5000 == 0) calls_.clear();
    calls_.resize(std::min(calls_.size(), base + random_() % 5));
    if (calls_.size() > base) go_on_in(calls_.back());
    while (calls_.size() <= base || (calls_.size() < base + 4 && random_() % 2 == 0)) enter();

    const uintptr_t* const frame_pointer = call_hook();
    const TypeId type = types[random_() % 2];
    const AllocationSite* const known = unwinder_.recognize(frame_pointer, type);
    ContextId context = 0;
    if (known != nullptr) {
      ++recognized;
      ASSERT_EQ(known->type_shape, 100 + type);
      context = known->context;
    } else {
      ASSERT_TRUE(unwinder_.walk(frame_pointer)) << step;
      context = unwinder_.cache_context(frame_pointer, {type, type, 100U + type});
    }
    std::vector<FrameId> frames;
    for (auto call = calls_.rbegin(); call != calls_.rend(); ++call) frames.push_back(call->frame);
    ASSERT_EQ(context, contexts_.context_of(frames, type)) << step;
  }
  EXPECT_GT(recognized, 20'000U);
}

INSTANTIATE_TEST_SUITE_P(Caps, RandomCalls, testing::Values(1'000'000, 30));

}  // namespace
}  // namespace heapbuddy::test
