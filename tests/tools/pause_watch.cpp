// Preloaded, and named as `--profile=watch:LIBRARY`, this counts that library's calls of the
// allocator while the world is stopped. Each could deadlock, but does so only rarely.

#include <dlfcn.h>
#include <mono/metadata/profiler.h>

#include <array>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <string>

extern "C" void* __libc_malloc(size_t bytes);
extern "C" void* __libc_calloc(size_t count, size_t bytes);
extern "C" void* __libc_realloc(void* block, size_t bytes);
extern "C" void __libc_free(void* block);

namespace {

[[gnu::tls_model("initial-exec")]] thread_local bool is_pausing = false;
std::array<void*, 100'000> callers;
size_t caller_count = 0;
size_t pauses = 0;
std::string watched_library;

void note_call(void* caller) {
  if (is_pausing && caller_count < callers.size()) callers[caller_count++] = caller;
}

void on_event(MonoProfiler* /*profiler*/, MonoProfilerGCEvent event, uint32_t /*generation*/,
              mono_bool /*is_serial*/) {
  if (event == MONO_GC_EVENT_PRE_STOP_WORLD_LOCKED) is_pausing = true;
  if (event != MONO_GC_EVENT_PRE_START_WORLD) return;
  is_pausing = false;
  ++pauses;
}

void on_shutdown(MonoProfiler* /*profiler*/) {
  size_t ours = 0;
  for (void* caller : std::span(callers).first(caller_count)) {
    Dl_info place{};
    if (dladdr(caller, &place) != 0 &&
        std::strstr(place.dli_fname, watched_library.c_str()) != nullptr) {
      ++ours;
    }
  }
  std::printf("%zu mallocs in %s\n", ours, pauses > 0 ? "pauses" : "no pause");
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" void* malloc(size_t bytes) noexcept {
  note_call(__builtin_return_address(0));
  return __libc_malloc(bytes);
}

extern "C" void* calloc(size_t count, size_t bytes) noexcept {
  note_call(__builtin_return_address(0));
  return __libc_calloc(count, bytes);
}

extern "C" void* realloc(void* block, size_t bytes) noexcept {
  note_call(__builtin_return_address(0));
  return __libc_realloc(block, bytes);
}

extern "C" void free(void* block) noexcept {
  if (block != nullptr) note_call(__builtin_return_address(0));
  __libc_free(block);
}

extern "C" void mono_profiler_init_watch(const char* description) {
  watched_library = description + std::strlen("watch:");
  MonoProfilerHandle handle = mono_profiler_create(nullptr);
  mono_profiler_set_gc_event_callback(handle, on_event);
  mono_profiler_set_runtime_shutdown_end_callback(handle, on_shutdown);
}

#pragma GCC visibility pop
