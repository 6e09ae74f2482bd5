// Preloaded, and named as `--profile=misbehaving:HOW`, this does in the first pause what must not
// be done there: "malloc" calls the allocator four times, and "exit" has another thread end the
// process.

#include <mono/metadata/profiler.h>
#include <unistd.h>

#include <cstdint>
#include <cstdlib>
#include <semaphore>
#include <string_view>
#include <thread>
#include <utility>

namespace {

bool exits = false;
bool is_first_pause = true;
std::binary_semaphore has_paused(0);

void on_event(MonoProfiler* /*profiler*/, MonoProfilerGCEvent event, uint32_t /*generation*/,
              mono_bool /*is_serial*/) {
  if (event != MONO_GC_EVENT_START || !std::exchange(is_first_pause, false)) return;
  if (exits) has_paused.release();
  while (exits) pause();
  void* volatile blocks[] = {std::malloc(1), std::calloc(1, 1)};
  // This free must not come last: as a tail call it would seem to be Mono's.
  std::free(blocks[1]);
  blocks[0] = std::realloc(blocks[0], 2);
}

}  // namespace

extern "C" [[gnu::visibility("default")]] void mono_profiler_init_misbehaving(
    const char* description) {
  exits = std::string_view(description).ends_with(":exit");
  mono_profiler_set_gc_event_callback(mono_profiler_create(nullptr), on_event);
  if (!exits) return;
  std::thread([] {
    has_paused.acquire();
    std::exit(5);
  }).detach();
}
