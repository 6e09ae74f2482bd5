#include "analyzer/hosts/host.h"

#include <glib.h>
#include <gnu/lib-names.h>

#include <deque>
#include <filesystem>
#include <set>
#include <sstream>
#include <system_error>

#include "analyzer/cli/module_search.h"
#include "analyzer/hosts/command_output.h"

namespace heapbuddy {
namespace {

namespace fs = std::filesystem;

// A program may lie in a home folder, which is not worth searching whole.
constexpr size_t kMaxSearchedFiles = 20'000;

fs::path locate(const std::string& name) {
  char* const found =
      name.find('/') == std::string::npos ? g_find_program_in_path(name.c_str()) : nullptr;
  const fs::path path = found != nullptr ? found : name;
  g_free(found);
  std::error_code error;
  const fs::path real = fs::canonical(path, error);
  return error ? path : real;
}

std::optional<Binary> open_runtime(const fs::path& path) {
  std::optional<Binary> binary = Binary::open(path);
  return binary && binary->is_runtime() ? binary : std::nullopt;
}

// The nearest runtime beneath `top`. One for this processor is preferred, as a game may bring
// several.
void search_folder(const fs::path& top, Host& host) {
  size_t seen = 0;
  for (std::deque<fs::path> folders = {top}; !folders.empty() && seen < kMaxSearchedFiles;
       folders.pop_front()) {
    std::error_code error;
    std::set<fs::directory_entry> entries;
    for (fs::directory_iterator entry(folders.front(), error), end; entry != end;
         entry.increment(error)) {
      entries.insert(*entry);
    }
    seen += entries.size();
    for (const fs::directory_entry& entry : entries) {
      const std::string name = entry.path().filename();
      host.is_il2cpp |= name == "il2cpp_data";
      if (entry.is_directory(error) && !entry.is_symlink(error)) folders.push_back(entry);
      if (name.find(".so") == std::string::npos) continue;
      if (const std::optional<Binary> runtime = open_runtime(entry)) {
        host.runtime = runtime;
        if (runtime->is_native()) return;
      }
    }
  }
}

// ldd prints "NAME => PATH (ADDRESS)" for each.
std::optional<Binary> linked_runtime(const fs::path& program) {
  std::istringstream lines(output_of({"ldd", program.c_str()}).value_or(""));
  for (std::string line; std::getline(lines, line);) {
    const size_t start = line.find('/');
    if (start == std::string::npos) continue;
    if (auto runtime = open_runtime(line.substr(start, line.rfind(" (") - start))) return runtime;
  }
  return std::nullopt;
}

// A program may name a dynamic linker other than this machine's. The C library lies beside that.
std::optional<LoadObstacle> obstacle_in_libc(const Binary& program) {
  const std::optional<std::string> module_folder = find_module_folder();
  if (!module_folder || program.interpreter().empty()) return std::nullopt;
  const std::string interpreter(program.interpreter());
  const fs::path folder = locate(interpreter).parent_path();
  std::optional<LoadObstacle> obstacle = obstacle_to_loading(
      *module_folder + "/" + kModuleFile,
      {interpreter, {MappedFile(folder / LIBC_SO)}, [](std::string_view) { return true; }});
  if (obstacle) obstacle->cause.insert(0, program.path() + " ");
  return obstacle;
}

}  // namespace

bool is_named_mono(const std::string& path) {
  return g_regex_match_simple("(^|[^a-z])mono([^a-z]|$)", fs::path(path).filename().c_str(),
                              G_REGEX_RAW, GRegexMatchFlags{});
}

// Godot exports all of Mono, and has "_mono_" in its name.
bool Host::is_mono() const {
  return program && program->exports("mono_main") && is_named_mono(program->path()) &&
         fs::path(program->path()).filename().string().starts_with("mono");
}

// AddressSanitizer ends a program in which another library comes before its own.
bool Host::is_preloaded_by_default() const {
  return program && !is_mono() && program->is_native() && !program->imports("__asan_init") &&
         (runtime || program->mentions("mono_jit_init"));
}

std::optional<LoadObstacle> Host::obstacle() const {
  const auto of_build = [](const std::string& cause) {
    return LoadObstacle{cause,
                        "build it with Mono 6 for this processor, with Mono's functions exported"};
  };
  if (is_il2cpp && !runtime) return of_build("this game was built with IL2CPP, and has no Mono");
  if (runtime && !runtime->is_native()) {
    return of_build(runtime->path() + " is for another processor than the module");
  }
  if (runtime && !runtime->exports(kRuntimeMarker)) {
    return of_build(runtime->path() + ": " + describe_missing(kRuntimeMarker));
  }
  // Any other program may only start Mono.
  if (!program || !(runtime || program->mentions("mono_jit_init"))) return std::nullopt;
  return obstacle_in_libc(*program);
}

Host glance_at_host(const std::string& name) {
  const fs::path path = locate(name);
  Host host;
  host.program = Binary::open(path);
  if (host.program && host.program->is_runtime()) {
    host.runtime = host.program;
  } else if (host.program) {
    search_folder(path.parent_path() / (path.stem().string() + "_Data"), host);
  }
  return host;
}

Host search_host(const std::string& name) {
  Host host = glance_at_host(name);
  if (host.runtime || host.is_il2cpp) return host;
  const fs::path path = locate(name);
  if (host.program) host.runtime = linked_runtime(path);
  std::error_code error;
  if (!host.runtime && fs::exists(path, error)) {
    search_folder(fs::is_directory(path, error) ? path : path.parent_path(), host);
  }
  return host;
}

}  // namespace heapbuddy
