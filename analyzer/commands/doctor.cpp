#include <fmt/core.h>
#include <fmt/format.h>
#include <glib.h>

#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/cli/invocation.h"
#include "analyzer/cli/module_search.h"
#include "analyzer/terminal/page.h"

namespace heapbuddy {
namespace {

// Its standard output, or nothing if it cannot be started.
std::optional<std::string> output_of(
    std::vector<const char*> command,
    const std::vector<std::pair<const char*, std::string>>& settings = {}) {
  // MONO_ENV_OPTIONS is removed: if it names the module, this check would start a recording.
  char** environment = g_environ_unsetenv(g_get_environ(), "MONO_ENV_OPTIONS");
  for (const auto& [name, value] : settings) {
    environment = g_environ_setenv(environment, name, value.c_str(), TRUE);
  }
  command.push_back(nullptr);
  char* printed = nullptr;
  const auto flags = static_cast<GSpawnFlags>(G_SPAWN_SEARCH_PATH | G_SPAWN_STDERR_TO_DEV_NULL);
  std::optional<std::string> output;
  if (g_spawn_sync(nullptr, const_cast<char**>(command.data()), environment, flags, nullptr,
                   nullptr, &printed, nullptr, nullptr, nullptr)) {
    output = printed;
  }
  g_free(printed);
  g_strfreev(environment);
  return output;
}

// The module prints its keys and exits before Mono looks for the program.
std::string try_loading(const std::string& mono,
                        const std::vector<std::pair<const char*, std::string>>& settings) {
  return output_of({mono.c_str(), "--profile=heap-buddy:help", "/dev/null"}, settings).value_or("");
}

bool has_loaded(const std::string& output) {
  return output.find("--profile=heap-buddy") != std::string::npos;
}

std::string first_line(const std::string& text) { return text.substr(0, text.find('\n')); }

std::string for_shell(const std::string& word) {
  char* const quoted = g_shell_quote(word.c_str());
  std::string text = quoted;
  g_free(quoted);
  return text;
}

bool examine(Page& page, const std::string& mono) {
  const auto good = [&](const std::string& text) { page.unfitted_line("ok       " + text); };
  const auto bad = [&](const std::string& problem, const std::string& fix) {
    page.unfitted_line("PROBLEM  " + problem);
    page.unfitted_line("fix      " + fix);
    return false;
  };
  const std::optional<std::string> version = output_of({mono.c_str(), "--version"});
  if (!version || !version->starts_with("Mono")) {
    return bad(
        "cannot run " + mono + " as Mono",
        "install it (Debian: apt-get install mono-runtime), or name it: heap-buddy doctor PATH");
  }
  good(version->substr(0, version->find_first_of("(\n")));

  const std::optional<std::string> folder = find_module_folder();
  if (!folder) return bad(fmt::format("cannot find {}", kModuleFile), "run 'make install' again");
  good("the module is in " + *folder);

  const std::string log = try_loading(mono, {{"LD_LIBRARY_PATH", library_path_with(*folder)},
                                             {"MONO_LOG_LEVEL", "debug"},
                                             {"MONO_LOG_MASK", "profiler"}});
  if (!has_loaded(log)) {
    const size_t cause = log.rfind(*folder);
    return bad("this Mono cannot load it: " +
                   first_line(cause == std::string::npos ? log : log.substr(cause)),
               "use Mono 6 for this processor, and build heap-buddy on this machine");
  }
  good("'heap-buddy run' works");

  if (!has_loaded(try_loading(mono, {}))) {
    return bad("'mono --profile=heap-buddy' does not find the module, and will not say so",
               "export LD_LIBRARY_PATH=" + for_shell(library_path_with(*folder)));
  }
  good("'mono --profile=heap-buddy' works");
  return true;
}

int run(const Invocation& invocation) {
  Output output;
  Page page(output, width_of(output));
  const bool is_well =
      examine(page, invocation.operands().empty() ? "mono" : invocation.operands().front());
  output.commit();
  return is_well ? kExitDone : kExitCheckFailed;
}

const CommandRegistration kDoctor({
    .name = "doctor",
    .topic = Topic::kRecord,
    .summary = "check that Mono can load the module",
    .operands = "[MONO]",
    .description =
        "Mono says nothing when it cannot find a profiler. This starts it, sees whether the "
        "module loads, and prints the fix if not. The exit status is then 1.",
    .options = {},
    .examples = {"doctor", "doctor /opt/mono/bin/mono"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
