#include <cstdio>
#include <cstdlib>
#include <set>
#include <string>
#include <string_view>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/process/launcher_protocol.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/hooks/runtime_hooks.h"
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
  constexpr const char* kGcLogVariable = "HEAP_BUDDY_GCLOG";
  Settings defaults;
  if (const char* gclog = std::getenv(kGcLogVariable); gclog != nullptr && *gclog != '\0') {
    defaults.gclog = parse_gclog(kGcLogVariable, gclog);
  }
  const size_t colon = description.find(':');
  return parse_settings(colon == std::string_view::npos ? "" : description.substr(colon + 1),
                        defaults);
}

// Godot passes on MONO_ENV_OPTIONS as it is. This does what `mono` would have done: it drops the
// options that follow, and the backslashes that protect other characters.
std::string without_mono_syntax(std::string_view description) {
  const char* const options = std::getenv(kOptionsVariable);
  if (options == nullptr || options != std::string(kProfileOption).append(description)) {
    return std::string(description);
  }
  std::string plain;
  for (; !description.empty() && !description.starts_with(" -"); description.remove_prefix(1)) {
    if (description.size() > 1 && description.front() == '\\') description.remove_prefix(1);
    plain += description.front();
  }
  return plain;
}

// A game often sends its standard error to a file of its own, so a launcher that waits says this
// instead.
void run_unrecorded(const std::string& cause) {
  const std::string text = cause + "; the program runs unrecorded";
  if (!tell_launcher(text)) print_message(text);
}

void start(const std::string& description, const void* caller) {
  // Mono calls this more than once if several variables, or the command line too, name the module.
  static auto* const descriptions = new std::set<std::string>;
  if (!descriptions->insert(description).second) return;
  const bool is_repeated = descriptions->size() > 1;
  const Settings settings = read_settings(description);
  if (const char* missing = load_mono_api(caller)) return run_unrecorded(describe_missing(missing));
  if (settings.help) {
    tell_launcher();
    print_keys();
    std::exit(EXIT_SUCCESS);
  }
  if (is_repeated) return print_message("already recording; ignoring --profile=" + description);
  enable_allocation_events();
  auto* const session = new Session(settings);
  try {
    session->start();
  } catch (...) {
    session->health.stop("the profiler could not start");
    throw;
  }
  if (!settings.quiet) print_message("recording to " + session->writer.path());
  warn_of_lost_features(settings, session->log_queue);
  tell_launcher();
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
    heapbuddy::start(heapbuddy::without_mono_syntax(description), __builtin_return_address(0));
  } catch (const std::exception& error) {
    if (heapbuddy::is_shortage(error)) return heapbuddy::run_unrecorded(error.what());
    heapbuddy::print_message(error.what());
    heapbuddy::tell_launcher();
    std::exit(heapbuddy::kExitBadUsage);
  }
}
