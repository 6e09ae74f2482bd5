#include <fmt/format.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/cli/invocation.h"
#include "analyzer/cli/module_search.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/settings.h"

namespace heapbuddy {
namespace {

// What `run` turns on so that `leaks` can answer, and the module alone leaves off.
constexpr auto kDefaults = std::to_array<std::pair<const char*, const char*>>(
    {{"native", "on"}, {"auto-collect", "on"}, {"dump", "exit"}});

Options options() {
  Options all = {
      {"output", "PATH", "the log (default outfile); %p is the pid, %t the start time", 'o'}};
  for (const SettingKey& key : setting_keys()) all.push_back({key.name, key.value, key.help});
  return all;
}

std::string profile_argument(const Invocation& invocation) {
  std::string path = invocation.value("output").value_or(kDefaultLog);
  if (path.empty()) throw Error("-o: the path is empty");
  // The module would take "help" or "run=1.log" for a key.
  if (!path.starts_with('/') && (path == "help" || path.find_first_of("=,") != std::string::npos)) {
    path = "./" + path;
  }
  std::string text = path;
  for (const SettingKey& key : setting_keys()) {
    if (const auto value = invocation.value(key.name)) {
      text += "," + std::string(key.name) + "=" + *value;
    }
  }
  const Settings settings = parse_settings(text);
  if (settings.path != path) throw Error("-o: a path cannot hold a comma followed by a key");
  for (const auto& [key, value] : kDefaults) {
    if (!invocation.has(key) && settings.format != 6) text += fmt::format(",{}={}", key, value);
  }
  return "--profile=heap-buddy:" + text;
}

bool is_mono(const std::string& program) {
  const std::string name = program.substr(program.rfind('/') + 1);
  return name == "mono" || name == "mono-sgen" || name == "mono-boehm";
}

// For a script or a wrapper that starts Mono. Unlike an argument, this reaches its children too.
void add_to_mono_options(const std::string& argument) {
  const char* current = std::getenv("MONO_ENV_OPTIONS");
  std::string options = current != nullptr ? std::string(current) + " " : "";
  for (const char letter : argument) {
    if (std::string_view(" \t\n'\"\\").find(letter) != std::string_view::npos) options += '\\';
    options += letter;
  }
  setenv("MONO_ENV_OPTIONS", options.c_str(), 1);
}

// The analyzer becomes the program, so its pid, signals, terminal and exit status are its own.
int run(const Invocation& invocation) {
  std::vector<std::string> words = invocation.operands();
  if (words.empty()) throw Error("nothing to run; try: heap-buddy run -- mono app.exe");
  const std::string argument = profile_argument(invocation);
  const std::optional<std::string> folder = find_module_folder();
  if (!folder) throw Error(std::string("cannot find ") + kModuleFile + "; see 'heap-buddy doctor'");
  setenv("LD_LIBRARY_PATH", library_path_with(*folder).c_str(), 1);

  if (words.front().ends_with(".exe")) words.insert(words.begin(), "mono");
  if (is_mono(words.front())) {
    words.insert(words.begin() + 1, argument);
  } else {
    add_to_mono_options(argument);
  }
  std::vector<char*> arguments;
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  execvp(arguments.front(), arguments.data());
  throw SystemError("cannot run " + words.front(), errno);
}

const CommandRegistration kRun({
    .name = "run",
    .topic = Topic::kRecord,
    .summary = "profile a program",
    .operands = "-- mono PROGRAM [ARGUMENT]...",
    .description =
        "Runs a program with the module loaded, with native=on, auto-collect=on and dump=exit. Its "
        "signals and exit status pass through. The command may also be a script that "
        "starts Mono. Each option is also a key of 'mono --profile=heap-buddy:PATH,key=value'.",
    .options = options(),
    .examples = {"run -o out.log -- mono app.exe",
                 "run --sample=512k --collect-every=1min -- ./start-server.sh"},
    .run = run,
    .max_operands = SIZE_MAX,
    .runs_a_program = true,
});

}  // namespace
}  // namespace heapbuddy
