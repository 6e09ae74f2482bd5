#include "profiler/support/termination.h"

#include <link.h>
#include <unistd.h>

#include <array>
#include <atomic>
#include <csignal>
#include <cstring>
#include <span>
#include <string_view>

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
  if (const auto callback = before_termination.load()) callback(signal);
  std::signal(signal, SIG_DFL);
  raise(signal);  // delivered as this handler returns
}

// The names in its dynamic symbol table, each between two zeros.
std::string_view symbol_names_of(const dl_phdr_info& library) {
  uintptr_t start = 0;
  size_t size = 0;
  for (const ElfW(Phdr) & segment : std::span(library.dlpi_phdr, library.dlpi_phnum)) {
    if (segment.p_type != PT_DYNAMIC) continue;
    for (const auto* entry =
             reinterpret_cast<const ElfW(Dyn)*>(library.dlpi_addr + segment.p_vaddr);
         entry->d_tag != DT_NULL; ++entry) {
      if (entry->d_tag == DT_STRTAB) start = entry->d_un.d_ptr;
      if (entry->d_tag == DT_STRSZ) size = entry->d_un.d_val;
    }
  }
  // The loader has added the base, unless the section is read-only.
  if (start < library.dlpi_addr) start += library.dlpi_addr;
  return {reinterpret_cast<const char*>(start), size};
}

// Counts the loaded libraries that import sigaction or signal. Mono's own are left out: they
// install a handler only when the program asks, and regardless of the current one.
size_t count_libraries_that_set_handlers() {
  size_t count = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* counted) {
        using namespace std::string_view_literals;
        const std::string_view names = symbol_names_of(*library);
        if (strcasestr(library->dlpi_name, "/libmono") == nullptr &&
            (names.find("sigaction\0"sv) != names.npos ||
             names.find("\0signal\0"sv) != names.npos)) {
          ++*static_cast<size_t*>(counted);
        }
        return 0;
      },
      &count);
  return count;
}

uint64_t count_library_loads() {
  uint64_t loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* library, size_t /*size*/, void* counted) {
        *static_cast<uint64_t*>(counted) = library->dlpi_adds;
        return 1;
      },
      &loads);
  return loads;
}

size_t setters_at_start = 0;
std::atomic<uint64_t> examined_loads{0};

}  // namespace

void watch_for_termination(void (*callback)(int signal)) {
  // The kernel drops these signals for a container's first process, unless it has a handler.
  if (getpid() == 1) return;
  setters_at_start = count_libraries_that_set_handlers();
  before_termination = callback;
  struct sigaction action {};
  action.sa_handler = on_signal;
  action.sa_flags = SA_RESTART;
  for (const int signal : kSignals) {
    if (handler_of(signal) == SIG_DFL) sigaction(signal, &action, nullptr);
  }
}

void yield_termination_to_libraries() {
  const uint64_t loads = count_library_loads();
  if (before_termination == nullptr || loads == examined_loads) return;
  if (count_libraries_that_set_handlers() <= setters_at_start) {
    examined_loads = loads;
    return;
  }
  before_termination = nullptr;
  for (const int signal : kSignals) {
    if (handler_of(signal) == on_signal) std::signal(signal, SIG_DFL);
  }
}

}  // namespace heapbuddy
