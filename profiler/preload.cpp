// The library of `heap-buddy run --preload`. It makes a Mono load the profiler that MONO_PROFILE
// names, in a host that never asks for one.
//
// A host may link Mono, open it privately or contain it, so none of Mono's own functions can be
// replaced in all of them. But the first thing that Mono's start-up does is to check that /proc is
// mounted, and that is still early enough. Every process that the program starts gets this library
// too, so it needs nothing but libc, and does nothing else.

#include <dlfcn.h>
#include <fcntl.h>
#include <link.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "libheapbuddy/process/launcher_protocol.h"
#include "libheapbuddy/process/runtime_support.h"

namespace {

// Another preloaded library's, or libc's. Null until this library's constructors have run.
const auto next_access = reinterpret_cast<decltype(&access)>(dlsym(RTLD_NEXT, "access"));

const link_map* object_at(const void* address) {
  Dl_info info;
  void* object = nullptr;
  return dladdr1(address, &info, &object, RTLD_DL_LINKMAP) != 0 ? static_cast<link_map*>(object)
                                                                : nullptr;
}

// Mono tries the global symbols first, so it finds the module even if a script has replaced
// LD_LIBRARY_PATH.
void load_module_from_own_folder() {
  const char* const own = object_at(reinterpret_cast<void*>(object_at))->l_name;
  const char* const slash = std::strrchr(own, '/');
  std::array<char, PATH_MAX> path{};
  std::snprintf(path.data(), path.size(), "%.*slibmono-profiler-heap-buddy.so",
                slash != nullptr ? static_cast<int>(slash + 1 - own) : 0, own);
  if (dlopen(path.data(), RTLD_NOW | RTLD_GLOBAL) == nullptr) {
    std::fprintf(stderr, "heap-buddy: %s\n", dlerror());
  }
}

void load_profiler_if_mono(const void* caller) {
  const char* const description = std::getenv(heapbuddy::kProfileVariable);
  const link_map* const object = object_at(caller);
  if (description == nullptr || object == nullptr) return;
  void* const handle =
      dlopen(*object->l_name != '\0' ? object->l_name : nullptr, RTLD_LAZY | RTLD_NOLOAD);
  if (handle == nullptr) return;
  const auto load = reinterpret_cast<void (*)(const char*)>(dlsym(handle, "mono_profiler_load"));
  if (load != nullptr && object_at(dlsym(handle, heapbuddy::kRuntimeMarker)) == object) {
    load_module_from_own_folder();
    load(description);
  }
  dlclose(handle);
  dlerror();
}

}  // namespace

extern "C" [[gnu::visibility("default")]] int access(const char* path, int mode) noexcept {
  const int result =
      next_access != nullptr ? next_access(path, mode) : faccessat(AT_FDCWD, path, mode, 0);
  // Only a call that succeeded is known to have had a valid path.
  if (result == 0 && mode == F_OK && std::strcmp(path, "/proc/self/maps") == 0) {
    load_profiler_if_mono(__builtin_return_address(0));
  }
  return result;
}
