#include <mono/metadata/profiler.h>

#include <cstdio>
#include <cstdlib>

#include "libheapbuddy/base/error.h"
#include "profiler/dumps/dump_file.h"
#include "profiler/dumps/dumper.h"
#include "profiler/runtime/collector.h"
#include "profiler/session.h"

namespace heapbuddy {
namespace {

constexpr int kExitBadUsage = 2;

void print_keys() {
  std::puts("Usage: mono --profile=heap-buddy[:PATH[,key=value]...] app.exe\n");
  std::printf("PATH defaults to '%s'; %%p is the pid and %%t the start time.\n\n", kDefaultLog);
  for (const SettingKey& key : setting_keys()) {
    std::printf("  %s=%s\n      %s\n", key.name, key.value, key.help);
  }
}

Settings read_settings(std::string_view description) {
  const size_t colon = description.find(':');
  Settings settings =
      parse_settings(colon == std::string_view::npos ? "" : description.substr(colon + 1));
  if (const char* gclog = std::getenv("HEAP_BUDDY_GCLOG");
      gclog != nullptr && settings.gclog.empty()) {
    settings.gclog = gclog;
  }
  return settings;
}

void start(std::string_view description) {
  const Settings settings = read_settings(description);
  if (settings.help) {
    print_keys();
    std::exit(EXIT_SUCCESS);
  }
  // As when both MONO_ENV_OPTIONS and the command line name the module.
  static bool has_started = false;
  if (std::exchange(has_started, true)) {
    return say("already recording; ignoring --profile=" + std::string(description));
  }
  if (!mono_profiler_enable_allocations()) {
    throw Error("loaded too late to see allocations; call mono_profiler_load before mono_jit_init");
  }
  if (uses_boehm() && !can_read_boehm_marks()) {
    throw Error("this Mono does not export GC_base and GC_is_marked, which tell what is alive");
  }
  std::optional<Process> replaced_run = finished_run_at(settings.path);
  auto* const session = new Session(settings);
  new Dumper(*session, std::move(replaced_run));
  session->start();
  if (!settings.quiet) say("recording to " + session->writer.path());
}

}  // namespace
}  // namespace heapbuddy

// Mono looks for the module's name as it was typed, dash included, which only the assembler can
// spell. This is the one symbol that the module exports.
asm(R"(.globl "mono_profiler_init_heap-buddy"
       .set "mono_profiler_init_heap-buddy", heap_buddy_initialize)");

extern "C" [[gnu::used, gnu::visibility("default")]] void heap_buddy_initialize(
    const char* description) {
  try {
    heapbuddy::start(description);
  } catch (const std::exception& error) {
    heapbuddy::say(error.what());
    std::exit(heapbuddy::kExitBadUsage);
  }
}
