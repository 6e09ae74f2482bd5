#include "profiler/support/termination.h"

#include <link.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>

namespace heapbuddy {
namespace {

constexpr std::array kSignals = {SIGTERM, SIGINT, SIGHUP};

std::atomic<void (*)(int)> before_termination{nullptr};

sighandler_t handler_of(int signal) {
  struct sigaction current {};
  sigaction(signal, nullptr, &current);
  return current.sa_handler;
}

void on_signal(int signal) {
  // A handler that the program installed may call the one that it replaced, expecting to go on.
  if (handler_of(signal) != on_signal) return;
  if (const auto last_words = before_termination.load()) last_words(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);  // delivered as this handler returns
}

bool is_sdl_loaded() {
  return dl_iterate_phdr(
             [](dl_phdr_info* library, size_t /*size*/, void* /*data*/) {
               return std::strstr(library->dlpi_name, "libSDL") != nullptr ? 1 : 0;
             },
             nullptr) != 0;
}

}  // namespace

void watch_for_termination(void (*last_words)(int signal)) {
  // The kernel drops these signals for a container's first process, unless it has a handler.
  if (getpid() == 1) return;
  before_termination = last_words;
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : kSignals) {
    if (handler_of(signal) == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

void yield_termination_to_sdl() {
  if (before_termination == nullptr || !is_sdl_loaded()) return;
  before_termination = nullptr;
  for (const int signal : kSignals) {
    if (handler_of(signal) == on_signal) std::signal(signal, SIG_DFL);
  }
}

}  // namespace heapbuddy
