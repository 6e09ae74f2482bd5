#include <cstdio>
#include <cstdlib>
#include <string>
#include <string_view>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/runtime_hooks.h"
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
  if (const char* missing = load_mono_api()) {
    return print_message(std::string("cannot find ") + missing +
                         " in this process; the program runs unrecorded");
  }
  if (settings.help) {
    print_keys();
    std::exit(EXIT_SUCCESS);
  }
  // Mono calls this twice if both MONO_ENV_OPTIONS and the command line name the module.
  static bool has_started = false;
  if (std::exchange(has_started, true)) {
    return print_message("already recording; ignoring --profile=" + std::string(description));
  }
  enable_allocation_events();
  auto* const session = new Session(settings);
  try {
    session->start();
  } catch (...) {
    session->health.stop("the profiler could not start");
    throw;
  }
  if (!settings.quiet) print_message("recording to " + session->writer.path());
}

// A mistake in the options stops the program, as its user wants it recorded. A machine that has run
// out of something must not.
bool is_shortage(const std::exception& error) {
  const auto* const system_error = dynamic_cast<const SystemError*>(&error);
  return system_error != nullptr ? system_error->is_shortage()
                                 : dynamic_cast<const Error*>(&error) == nullptr;
}

}  // namespace
}  // namespace heapbuddy

// Mono looks for the module's name as it was typed, dash included, which only the assembler can
// spell.
asm(R"(.globl "mono_profiler_init_heap-buddy"
       .set "mono_profiler_init_heap-buddy", heap_buddy_initialize)");

extern "C" [[gnu::used, gnu::visibility("default")]] void heap_buddy_initialize(
    const char* description) {
  try {
    heapbuddy::start(description);
  } catch (const std::exception& error) {
    if (heapbuddy::is_shortage(error)) {
      return heapbuddy::print_message(std::string(error.what()) + "; the program runs unrecorded");
    }
    heapbuddy::print_message(error.what());
    std::exit(heapbuddy::kExitBadUsage);
  }
}

extern "C" [[gnu::visibility("default")]] void heap_buddy_mark(const char* name) {
  heapbuddy::Session::mark(name);
}
