#include "profiler/support/termination.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cerrno>
#include <csignal>
#include <utility>

#include "profiler/support/libc_exports.h"

namespace heapbuddy {
namespace {

constexpr std::array kSignals = {SIGTERM, SIGINT, SIGHUP};

// The C library's functions that have the signature of signal(), and do not go through the exported
// sigaction().
constexpr std::array kSetterNames = {"signal",      "bsd_signal",    "ssignal",
                                     "sysv_signal", "__sysv_signal", "sigset"};

int (*original_sigaction)(int, const struct sigaction*, struct sigaction*) = nullptr;
std::array<sighandler_t (*)(int, sighandler_t), kSetterNames.size()> original_setters{};

std::atomic<bool (*)(int)> before_termination{nullptr};

void on_signal(int signal) {
  struct sigaction action {};
  original_sigaction(signal, nullptr, &action);
  // A handler that got past the replacements below may call the one that it displaced, and expects
  // to go on. The default is what SA_RESETHAND leaves.
  if (action.sa_handler != on_signal && action.sa_handler != SIG_DFL) return;
  const int interrupted_errno = errno;
  const bool is_ending = before_termination.load()(signal);
  errno = interrupted_errno;
  if (!is_ending) return;
  action.sa_handler = SIG_DFL;
  original_sigaction(signal, &action, nullptr);
  raise(signal);  // delivered as this handler returns, at the latest
}

// The replacements below keep no state, as the program may call them in a signal handler or after
// vfork().
sighandler_t to_install(int signal, sighandler_t wanted) {
  const bool is_watched =
      before_termination != nullptr && std::ranges::count(kSignals, signal) != 0;
  return is_watched && wanted == SIG_DFL ? on_signal : wanted;
}

sighandler_t to_report(sighandler_t installed) {
  return installed == on_signal ? SIG_DFL : installed;
}

int replace_sigaction(int signal, const struct sigaction* wanted, struct sigaction* previous) {
  struct sigaction action {};
  if (wanted != nullptr) {
    action = *wanted;
    action.sa_handler = to_install(signal, action.sa_handler);
  }
  const int result = original_sigaction(signal, wanted != nullptr ? &action : nullptr, previous);
  if (result == 0 && previous != nullptr) previous->sa_handler = to_report(previous->sa_handler);
  return result;
}

template <size_t kIndex>
sighandler_t replace_setter(int signal, sighandler_t wanted) {
  return to_report(original_setters[kIndex](signal, to_install(signal, wanted)));
}

// False unless the program will get the replacement. A preloaded library, such as a sanitizer, may
// come before the C library.
template <class Function>
bool replace(void* libc, const char* name, Function* replacement, Function*& original) {
  if (original == nullptr) original = reinterpret_cast<Function*>(dlsym(libc, name));
  void* const address = reinterpret_cast<void*>(replacement);
  return original != nullptr && redirect_libc_export(name, address) &&
         dlsym(RTLD_DEFAULT, name) == address;
}

template <size_t... kIndices>
bool hide_handler(std::index_sequence<kIndices...> /*setters*/) {
  void* const libc = dlopen(LIBC_SO, RTLD_LAZY | RTLD_NOLOAD);
  return libc != nullptr && replace(libc, "sigaction", replace_sigaction, original_sigaction) &&
         replace(libc, "__sigaction", replace_sigaction, original_sigaction) &&
         (replace(libc, kSetterNames[kIndices], replace_setter<kIndices>,
                  original_setters[kIndices]) &&
          ...);
}

}  // namespace

void watch_for_termination(bool (*callback)(int signal)) {
  // The kernel drops these signals for a container's first process, unless it has a handler.
  if (getpid() == 1 || !hide_handler(std::make_index_sequence<kSetterNames.size()>())) return;
  before_termination = callback;
  for (const int signal : kSignals) {
    struct sigaction action {};
    original_sigaction(signal, nullptr, &action);
    if (action.sa_handler == SIG_DFL) replace_sigaction(signal, &action, nullptr);
  }
}

}  // namespace heapbuddy
