#include <fmt/format.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <filesystem>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/cli/invocation.h"
#include "analyzer/cli/module_search.h"
#include "analyzer/hosts/host.h"
#include "analyzer/hosts/watcher.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/settings.h"
#include "libheapbuddy/process/launcher_protocol.h"

namespace heapbuddy {
namespace {

Options options() {
  Options all = {
      {"output", "PATH", "the log (default outfile); %p is the pid, %t the start time", 'o'},
      {"preload", "auto|on|off",
       "make a host load the module even if it never asks for a profiler; auto does so if the "
       "command's own file embeds Mono"}};
  for (const SettingKey& key : setting_keys()) all.push_back({key.name, key.value, key.help});
  return all;
}

// A script or a game may change its folder before it starts Mono.
std::string log_path(const Invocation& invocation, bool is_mono) {
  std::string path(trimmed(invocation.value("output").value_or(kDefaultLog)));
  if (path.empty()) throw Error("-o: the path is empty");
  if (!is_mono && !path.starts_with('/')) {
    std::string folder;
    for (const char letter : std::filesystem::current_path().string()) {
      folder.append(letter == '%' ? 2 : 1, letter);
    }
    path = folder + "/" + path;
  }
  // The module would take "help" or "run=1.log" for a key.
  if (!path.starts_with('/') &&
      (ascii_lower(path) == "help" || path.find_first_of("=,") != std::string::npos)) {
    path = "./" + path;
  }
  return path;
}

// What mono_profiler_load() takes.
std::string profile_description(const Invocation& invocation, const std::string& path) {
  std::string text = path;
  for (const SettingKey& key : setting_keys()) {
    if (const auto value = invocation.value(key.name)) {
      text += "," + std::string(key.name) + "=" + *value;
    }
  }
  const Settings settings = parse_settings(text);
  if (settings.path != path) {
    throw Error("-o: a path cannot end in a comma, or hold one followed by a key");
  }
  // `run` turns on what the module alone leaves off. A dump at exit would cost a short run more
  // than sampling by time does in all.
  if (settings.format != 6) {
    if (!invocation.has("native")) text += ",native=on";
    if (!invocation.has("dump") && !settings.sampling.is_by_time()) text += ",dump=exit";
  }
  return "heap-buddy:" + text;
}

bool is_mono(const std::string& program) {
  const std::string name = program.substr(program.rfind('/') + 1);
  return name == "mono" || name == "mono-sgen" || name == "mono-boehm";
}

// For a script that starts Mono, or a host. Unlike an argument, these reach its children too.
void set_variables(const std::string& description) {
  std::string option(kProfileOption);
  for (const char letter : description) {
    if (std::string_view(" \t\n'\"\\").find(letter) != std::string_view::npos) option += '\\';
    option += letter;
  }
  if (const char* others = std::getenv(kOptionsVariable); others != nullptr && *others != '\0') {
    option += std::string(" ") + (others + std::strspn(others, " \t"));
  }
  setenv(kOptionsVariable, option.c_str(), 1);

  const char* const other = std::getenv(kProfileVariable);
  if (other != nullptr && *other != '\0' && !std::string_view(other).starts_with("heap-buddy")) {
    warn(fmt::format("{} names only one profiler, so {} is left out", kProfileVariable, other));
  }
  setenv(kProfileVariable, description.c_str(), 1);
}

bool wants_preload(const Invocation& invocation, const Host& host) {
  const std::string choice = ascii_lower(trimmed(invocation.value("preload").value_or("auto")));
  if (choice == "auto") return host.is_preloaded_by_default();
  if (choice != "on" && choice != "off") {
    throw Error("--preload: '" + choice + "' is not auto, on or off");
  }
  return choice == "on";
}

// It goes last, as an allocator or a sanitizer must stay first.
void preload_from(const std::string& folder) {
  // The loader splits this list at spaces and colons, and finds a bare name on the library path.
  const bool can_be_listed = folder.find_first_of(" :") == std::string::npos;
  const char* const others = std::getenv("LD_PRELOAD");
  const std::string list = fmt::format("{}{}{}", others != nullptr ? std::string(others) + ":" : "",
                                       can_be_listed ? folder + "/" : "", kPreloadFile);
  setenv("LD_PRELOAD", list.c_str(), 1);
}

// The analyzer becomes the program, so its pid, signals, terminal and exit status are its own.
int run_program(const Invocation& invocation) {
  std::vector<std::string> words = invocation.operands();
  if (words.empty()) throw Error("nothing to run; try: heap-buddy run -- mono app.exe");
  if (words.front().ends_with(".exe")) words.insert(words.begin(), "mono");
  const Host host = glance_at_host(words.front());
  const std::optional<LoadObstacle> obstacle = host.obstacle();
  Launch launch;
  launch.program = words.front();
  launch.is_mono = is_mono(launch.program);
  launch.is_preloaded = wants_preload(invocation, host) && !launch.is_mono && !obstacle;
  launch.log = log_path(invocation, launch.is_mono);
  const std::string description = profile_description(invocation, launch.log);
  const std::optional<std::string> folder = find_module_folder();
  if (!folder) throw Error(std::string("cannot find ") + kModuleFile + "; see 'heap-buddy doctor'");
  launch.module_folder = *folder;

  setenv("LD_LIBRARY_PATH", library_path_with(*folder).c_str(), 1);
  if (launch.is_mono) {
    words.insert(words.begin() + 1, std::string(kProfileOption) + description);
  } else {
    set_variables(description);
  }
  if (launch.is_preloaded) preload_from(*folder);
  // An outer `run` leaves the matter to this one.
  tell_launcher();
  if (obstacle) {
    warn("nothing will be recorded: " + obstacle->cause + "; " + obstacle->remedy);
  } else {
    start_watcher(launch);
  }

  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  const int error = errno;
  tell_launcher();
  throw SystemError("cannot run " + words.front(), error);
}

const CommandRegistration kRun({
    .name = "run",
    .topic = Topic::kRecord,
    .summary = "profile a program",
    .operands = "-- COMMAND [ARGUMENT]...",
    .description =
        "Runs a program with the module loaded, with native=on, and with dump=exit unless it is "
        "sampled by time. Its "
        "signals and exit status pass through. The command is 'mono PROGRAM', a script that starts "
        "Mono, or a host that embeds it, such as a game. If nothing is recorded, run says why. "
        "Each option but --preload is also a key of 'mono --profile=heap-buddy:PATH,key=value'.",
    .options = options(),
    .examples = {"run -o out.log -- mono app.exe",
                 "run --sample=5% --max-size=64M -- ./start-server.sh",
                 "run -o game.log -- ./game"},
    .run = run_program,
    .max_operands = SIZE_MAX,
    .runs_a_program = true,
});

}  // namespace
}  // namespace heapbuddy
