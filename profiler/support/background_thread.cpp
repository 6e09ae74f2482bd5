#include "profiler/support/background_thread.h"

#include <link.h>
#include <malloc.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <memory>
#include <span>
#include <tuple>
#include <utility>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

struct ThreadStart {
  const char* name;
  std::function<void()> body;
};

void* run_thread(void* given) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(given));
  pthread_setname_np(pthread_self(), start->name);
  start->body();
  return nullptr;
}

bool has_chosen_arenas() {
  const char* const tunables = std::getenv("GLIBC_TUNABLES");
  return std::getenv("MALLOC_ARENA_MAX") != nullptr ||
         (tunables != nullptr && std::strstr(tunables, "glibc.malloc.arena_max") != nullptr);
}

// glibc reserves 64 MB of addresses for each thread that calls malloc, up to eight times for each
// processor, and one thread cannot opt out. Under a limit on the address space our threads would
// take those from the program, so there all threads share a number of arenas that suits the limit.
void fit_arenas_to_address_space() {
  constexpr rlim_t kBytesPerArena = rlim_t{2} << 30;
  constexpr rlim_t kArenasPerProcessor = 8;
  rlimit limit{};
  if (getrlimit(RLIMIT_AS, &limit) != 0 || has_chosen_arenas()) return;
  const rlim_t arenas = std::max<rlim_t>(1, limit.rlim_cur / kBytesPerArena);
  if (arenas < kArenasPerProcessor * sysconf(_SC_NPROCESSORS_ONLN)) {
    mallopt(M_ARENA_MAX, static_cast<int>(arenas));
  }
}

}  // namespace

// Mono gives its own threads 2 MB, and runs collections on them. glibc takes the thread-local
// variables out of the stack, and a host may have many.
size_t own_thread_stack_bytes() {
  size_t bytes = 2 << 20;
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*size*/, void* total) {
        for (const ElfW(Phdr) & header : std::span(object->dlpi_phdr, object->dlpi_phnum)) {
          if (header.p_type == PT_TLS) *static_cast<size_t*>(total) += header.p_memsz;
        }
        return 0;
      },
      &bytes);
  return bytes - bytes % getpagesize();
}

void start_background_thread(const char* name, std::function<void()> body) {
  fit_arenas_to_address_space();
  auto start = std::make_unique<ThreadStart>(ThreadStart{name, std::move(body)});
  sigset_t all;
  sigfillset(&all);
  const SignalMask inherited(all);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
  pthread_attr_setstacksize(&attributes, own_thread_stack_bytes());
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_thread, start.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) throw SystemError("cannot start a thread", error);
  std::ignore = start.release();
}

}  // namespace heapbuddy
