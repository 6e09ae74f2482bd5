#include "profiler/mono/boehm/suspension.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <csignal>

#include "profiler/mono/api.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxThreads = 32768;

struct sigaction boehms_action;
std::array<uintptr_t, kMaxThreads> depths;
std::atomic<size_t> depth_count;

void note(uintptr_t depth) {
  if (const size_t index = depth_count++; index < depths.size()) depths[index] = depth;
}

void on_suspend_signal(int signal, siginfo_t* details, void* context) {
  note(reinterpret_cast<uintptr_t>(__builtin_frame_address(0)));
  if ((boehms_action.sa_flags & SA_SIGINFO) != 0) {
    boehms_action.sa_sigaction(signal, details, context);
  } else {
    boehms_action.sa_handler(signal);
  }
}

}  // namespace

int suspend_signal() {
  return mono.GC_get_suspend_signal != nullptr ? mono.GC_get_suspend_signal() : SIGPWR;
}

int restart_signal() {
  return mono.GC_get_thr_restart_signal != nullptr ? mono.GC_get_thr_restart_signal() : SIGXCPU;
}

void start_noting_stack_depths() {
  depth_count = 0;
  sigaction(suspend_signal(), nullptr, &boehms_action);
  if (boehms_action.sa_handler == SIG_DFL || boehms_action.sa_handler == SIG_IGN) return;
  struct sigaction ours = boehms_action;
  ours.sa_sigaction = on_suspend_signal;
  ours.sa_flags |= SA_SIGINFO;
  sigaction(suspend_signal(), &ours, nullptr);
}

std::span<const uintptr_t> finish_noting_stack_depths() {
  sigaction(suspend_signal(), &boehms_action, nullptr);
  const std::span noted = std::span(depths).first(std::min(depth_count.load(), depths.size()));
  std::ranges::sort(noted);
  return noted;
}

}  // namespace heapbuddy
