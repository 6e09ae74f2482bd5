// Sampling by time, on a made-up thread with a made-up clock.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <optional>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "profiler/accounting/window_listener.h"
#include "profiler/accounting/window_schedule.h"

namespace heapbuddy::test {
namespace {

// One part of a frame: so many objects of one type, each after so much work.
struct Phase {
  uint64_t objects;
  uint64_t bytes_each;
  uint64_t work_ns;
};

// A thread that repeats two phases sixty times a second, and the timer beside it.
class SimulatedRun {
 public:
  // `slowness` is how much more the hook costs than the listener takes it to.
  SimulatedRun(double slowness, bool counts_bytes)
      : slowness_(slowness), counts_bytes_(counts_bytes) {}

  void run(const std::array<Phase, 2>& phases, uint64_t frames) {
    const uint64_t start_ns = now_ns_;
    for (uint64_t frame = 1; frame <= frames; ++frame) {
      for (TypeId type = 0; type < phases.size(); ++type) {
        for (uint64_t index = 0; index < phases[type].objects; ++index) {
          now_ns_ += phases[type].work_ns;
          allocate(type, phases[type].bytes_each);
        }
      }
      now_ns_ = std::max(now_ns_, start_ns + frame * 1'000'000'000 / 60);
    }
  }

  void allocate_unheard(uint64_t bytes) { allocated_bytes_ += bytes; }

  std::array<double, 2> estimates{};
  uint64_t recorded = 0;
  uint64_t hook_ns = 0;

 private:
  void run_timer() {
    while (now_ns_ >= std::max(closes_ns_, listener_.end_ns())) {
      const uint64_t lost_ns = listener_.lost_ns();
      if (next_.length_ns != 0) {
        schedule_.note(next_.gap_ns, next_.length_ns, lost_ns - std::exchange(lost_ns_, lost_ns));
      }
      next_ = schedule_.next();
      opens_ns_ = std::max(closes_ns_, listener_.end_ns()) + next_.gap_ns;
      closes_ns_ = opens_ns_ + next_.length_ns;
      window_ = next_.gap_ns == 0 ? Window()
                                  : Window{closes_ns_, 1 + share_of(next_.gap_ns, next_.length_ns)};
    }
  }

  void allocate(TypeId type, uint64_t bytes) {
    allocated_bytes_ += bytes;
    run_timer();
    if (now_ns_ < opens_ns_) return;
    if (!listener_.is_in(window_.end_ns)) {
      listener_.enter(window_, now_ns_,
                      counts_bytes_ ? std::optional(allocated_bytes_) : std::nullopt);
    }
    const uint32_t weight =
        listener_.hears([&] { return now_ns_; }) ? listener_.weigh(sampler_, type, bytes) : 0;
    estimates[type] += weight;
    recorded += weight != 0 ? 1 : 0;
    const auto cost_ns =
        static_cast<uint64_t>(slowness_ * (WindowListener::kHearingNs +
                                           (weight != 0 ? WindowListener::kRecordingNs : 0)));
    now_ns_ += cost_ns;
    hook_ns += cost_ns;
  }

  const double slowness_;
  const bool counts_bytes_;
  WindowSchedule schedule_{0.05, 1};
  WindowListener listener_;
  Sampler sampler_{WindowListener::kThinningBytes, 1};
  WindowSchedule::Next next_{};
  Window window_;
  uint64_t now_ns_ = 0;
  uint64_t opens_ns_ = 0;
  uint64_t closes_ns_ = 0;
  uint64_t lost_ns_ = 0;
  uint64_t allocated_bytes_ = 0;
};

// Hearing of the first phase takes longer than the phase itself.
constexpr std::array<Phase, 2> kBusy = {{{12'000, 32, 10}, {3000, 128, 2000}}};
constexpr uint64_t kFrames = 600;

double ratio_of(const SimulatedRun& run, size_t phase) {
  return run.estimates[phase] / static_cast<double>(kFrames * kBusy[phase].objects);
}

TEST(Windows, FavourNeitherATightLoopNorSlowWorkOfAPeriodicProgram) {
  SimulatedRun run(1, false);
  run.run(kBusy, kFrames);
  EXPECT_NEAR(ratio_of(run, 0), 1, 0.2);
  EXPECT_NEAR(ratio_of(run, 1), 1, 0.1);
  EXPECT_LT(run.hook_ns, kFrames * 1'000'000'000 / 60 / 100);
}

TEST(Windows, TheCollectorsCountMendsTheTotalOnASlowerMachine) {
  constexpr std::array<Phase, 2> kLoop = {{{600'000, 32, 20}, {0, 0, 0}}};
  const auto ratio_with = [&](bool counts_bytes) {
    SimulatedRun run(1.4, counts_bytes);
    run.run(kLoop, 40);
    return run.estimates[0] / (40 * 600'000);
  };
  EXPECT_LT(ratio_with(false), 0.85);
  EXPECT_NEAR(ratio_with(true), 1, 0.1);
}

TEST(Windows, AnArrayThatNoWindowHeardIsNotChargedToOtherObjects) {
  SimulatedRun run(1, true);
  run.run(kBusy, kFrames / 2);
  run.allocate_unheard(uint64_t{4} << 30);
  run.run(kBusy, kFrames / 2);
  EXPECT_NEAR(ratio_of(run, 1), 1, 0.1);
}

TEST(Windows, AProgramThatAllocatesLittleIsHeardWhole) {
  SimulatedRun run(1, true);
  run.run({{{500, 32, 10}, {1, 1 << 20, 1000}}}, kFrames);
  EXPECT_EQ(run.estimates, (std::array<double, 2>{500 * kFrames, kFrames}));
  EXPECT_EQ(run.recorded, 501 * kFrames);
}

TEST(Windows, AHugeArrayStandsForNoMoreThanItsThreadAllocated) {
  WindowListener listener;
  Sampler sampler(WindowListener::kThinningBytes, 1);
  listener.enter({1000, 20}, 0, 300 << 20);
  EXPECT_EQ(listener.weigh(sampler, 0, 64), 20);
  EXPECT_EQ(listener.weigh(sampler, 1, 200 << 20), 2);
}

}  // namespace
}  // namespace heapbuddy::test
