#include "analyzer/attach/examination.h"

#include <elf.h>
#include <fcntl.h>
#include <fmt/format.h>
#include <glib.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <set>
#include <thread>
#include <vector>

#include "analyzer/cli/module_needs.h"
#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/base/process_age.h"
#include "libheapbuddy/process/elf_symbols.h"

namespace heapbuddy {
namespace {

using namespace std::literals;

// Mono has its finalizer thread a moment before it can attach.
constexpr std::chrono::milliseconds kStartUpTime{400};
constexpr size_t kNeededDescriptors = 16;

struct Mapping {
  std::string range;
  std::string permissions;
  std::string path;  // empty for memory of no file

  uint64_t start() const { return std::stoull(range, nullptr, 16); }
  uint64_t end() const { return std::stoull(range.substr(range.find('-') + 1), nullptr, 16); }
  std::string name() const { return path.substr(path.rfind('/') + 1); }
};

std::vector<Mapping> mappings_of(const TargetProcess& target) {
  std::vector<Mapping> mappings;
  for (std::string& line : split(target.read("maps"), "\n")) {
    if (line.ends_with(" (deleted)")) line.resize(line.rfind(' '));
    const std::vector<std::string> words = split(line, " ");
    mappings.push_back(
        {words.at(0), words.at(1), line.substr(std::min(line.find('/'), line.size()))});
  }
  return mappings;
}

// A file of the process's code. Its strings tell what it can do.
class CodeFile {
 public:
  explicit CodeFile(File file) : file_(std::move(file)) {}
  // Only root can open the file that is mapped, rather than the one that has its name now.
  CodeFile(const TargetProcess& target, const Mapping& mapping)
      : file_(target.open(fmt::format("map_files/{:x}-{:x}", mapping.start(), mapping.end()))) {
    if (!file_) file_ = target.open("root" + mapping.path);
  }

  bool has(std::string_view text) const {
    struct stat status {};
    if (fstat(file_.descriptor(), &status) != 0 || !S_ISREG(status.st_mode)) return false;
    constexpr off_t kBlockBytes = 1 << 20;
    std::string block(kBlockBytes + text.size(), '\0');
    for (off_t offset = 0; offset < status.st_size; offset += kBlockBytes) {
      const ssize_t count = pread(file_.descriptor(), block.data(), block.size(), offset);
      if (count > 0 && memmem(block.data(), count, text.data(), text.size()) != nullptr) {
        return true;
      }
    }
    return false;
  }

  bool names_a_signal_function() const { return has("\0signal\0"sv) || has("\0sigaction\0"sv); }

  MappedFile mapped() const {
    return MappedFile(fmt::format("/proc/self/fd/{}", file_.descriptor()));
  }

  // The word size, the byte order and the processor.
  std::array<unsigned, 3> machine() const {
    Elf32_Ehdr header{};
    if (pread(file_.descriptor(), &header, sizeof(header), 0) < 0) return {};
    return {header.e_ident[EI_CLASS], header.e_ident[EI_DATA], header.e_machine};
  }

 private:
  File file_;
};

bool is_code(const Mapping& one) { return one.permissions[2] == 'x'; }

// The first mapping of each file that `is_wanted`.
std::vector<Mapping> files_among(const std::vector<Mapping>& mappings,
                                 const std::function<bool(const Mapping&)>& is_wanted) {
  std::set<std::string> seen;
  std::vector<Mapping> files;
  for (const Mapping& one : mappings) {
    if (!one.path.empty() && is_wanted(one) && seen.insert(one.path).second) files.push_back(one);
  }
  return files;
}

// Hosts and profilers name Mono's functions too, but not its source files. In two parts, the name
// is not found in heap-buddy itself.
bool is_runtime(const CodeFile& file) { return file.has(fmt::format("mini-{}.c", "runtime")); }

std::optional<CodeFile> find_runtime(const TargetProcess& target,
                                     const std::vector<Mapping>& mappings) {
  if (CodeFile program(target.open("exe")); is_runtime(program)) return program;
  for (const Mapping& library : files_among(mappings, is_code)) {
    if (CodeFile file(target, library); is_runtime(file)) return file;
  }
  return std::nullopt;
}

std::optional<pid_t> find_finalizer_thread(const TargetProcess& target) {
  for (const std::string& thread : target.list("task")) {
    if (target.read(thread + "/comm") == "Finalizer\n") {
      return std::stoi(thread.substr(thread.find('/') + 1));
    }
  }
  return std::nullopt;
}

// As the process was started; empty if it was not set.
std::string variable_of(const TargetProcess& target, const std::string& name) {
  for (const std::string& variable : split(target.read("environ"), "\0"sv)) {
    if (variable.starts_with(name + "=")) return variable.substr(name.size() + 1);
  }
  return "";
}

// Mono reads MONO_ENV_OPTIONS and then its command line, up to the program's name. What follows
// that is the program's own.
std::vector<std::string> runtime_options_of(const TargetProcess& target) {
  static const std::map<std::string, size_t> kValueCounts = {{"--break", 1},
                                                             {"--break-at-bb", 2},
                                                             {"--config", 1},
                                                             {"--inject-async-exc", 2},
                                                             {"--statfile", 1}};
  int count = 0;
  char** parsed = nullptr;
  g_shell_parse_argv(variable_of(target, "MONO_ENV_OPTIONS").c_str(), &count, &parsed, nullptr);
  std::vector<std::string> words(parsed, parsed + count);
  g_strfreev(parsed);
  const std::vector<std::string> command = split(target.read("cmdline"), "\0"sv);
  words.insert(words.end(), command.begin() + (command.empty() ? 0 : 1), command.end());

  std::vector<std::string> options;
  for (size_t index = 0; index < words.size() && words[index].starts_with('-'); ++index) {
    options.push_back(words[index]);
    if (const auto values = kValueCounts.find(words[index]); values != kValueCounts.end()) {
      index += values->second;
    }
  }
  return options;
}

// Native code that came with the program, rather than with Mono or the system.
bool is_own_code(const Mapping& one, const std::string& executable) {
  const std::string name = one.name();
  if (!is_code(one)) return false;
  if (one.path == executable) return name != "mono" && name != "mono-sgen";
  return !name.starts_with("libmono") && !name.starts_with("libMono") &&
         !name.ends_with(".dll.so") && !one.path.starts_with("/lib") &&
         !one.path.starts_with("/usr/lib");
}

std::string executable_of(const TargetProcess& target) {
  std::error_code error;
  const std::string path = std::filesystem::read_symlink(target.path_of("exe"), error);
  return path.substr(0, path.rfind(" (deleted)"));
}

// Whether a UnixSignal has taken SIGQUIT over; nothing if the memory cannot be read. Mono.Posix
// keeps an entry for each in its native library's data.
std::optional<bool> has_unix_signal(const TargetProcess& target,
                                    const std::vector<Mapping>& mappings) {
  // As 32-bit words. The handler that was replaced follows, as a pointer.
  constexpr size_t kHasHandler = 6;
  const File memory = target.open("mem");
  bool follows_library = false;
  for (const Mapping& one : mappings) {
    const bool is_library = one.name().starts_with("libMonoPosixHelper");
    // Zeroed data goes on in the mapping after the file's last.
    const bool is_data =
        one.permissions[1] == 'w' && (is_library || (follows_library && one.path.empty()));
    follows_library = is_library;
    if (!is_data) continue;
    constexpr uint64_t kMaxDataBytes = 8192;
    std::vector<int32_t> words(
        (is_library ? one.end() - one.start() : std::min(one.end() - one.start(), kMaxDataBytes)) /
        sizeof(int32_t));
    if (pread(memory.descriptor(), words.data(), words.size() * sizeof(int32_t),
              static_cast<off_t>(one.start())) < 0) {
      return std::nullopt;
    }
    for (size_t index = 0; index + kHasHandler < words.size(); ++index) {
      if (words[index] == SIGQUIT && words[index + kHasHandler] == 1) return true;
    }
  }
  return false;
}

// The kernel tells that a signal has a handler, but not whose it is.
void require_monos_handler(const TargetProcess& target, const std::vector<Mapping>& mappings,
                           bool trusts_handlers) {
  const std::optional<bool> is_taken = has_unix_signal(target, mappings);
  if (is_taken == true) {
    target.refuse(
        "handles SIGQUIT itself, with a UnixSignal, so Mono would not get the signal that starts "
        "an attach");
  }
  if (trusts_handlers) return;
  const auto doubt = [&](const std::string& name) {
    target.refuse(
        fmt::format("may handle SIGQUIT, which starts an attach, since {} sets signal handlers; if "
                    "it has none for SIGQUIT, add --force",
                    name));
  };
  const std::string executable = executable_of(target);
  for (const Mapping& code :
       files_among(mappings, [&](const Mapping& one) { return is_own_code(one, executable); })) {
    if (CodeFile(target, code).names_a_signal_function()) doubt(code.name());
  }
  const auto is_own_assembly = [](const Mapping& one) {
    return (one.path.ends_with(".exe") || one.path.ends_with(".dll")) &&
           !is_framework_assembly(one.name());
  };
  for (const Mapping& assembly : files_among(mappings, is_own_assembly)) {
    const CodeFile file(target, assembly);
    const bool calls_libc = file.has("\0libc\0"sv) || file.has("\0libc.so"sv) ||
                            file.has("\0Stdlib\0"sv) || file.has("\0__Internal\0"sv);
    if ((calls_libc && file.names_a_signal_function()) || file.has("SetSignalAction\0"sv) ||
        (!is_taken && file.has("UnixSignal\0"sv))) {
      doubt(assembly.name());
    }
  }
}

// Mono attaches once, so a module that fails to load would use up the only attempt. In a container
// the libraries are not this machine's.
void require_modules_libraries(const TargetProcess& target, const std::vector<Mapping>& mappings,
                               const std::string& module_path) {
  TargetLibraries libraries;
  libraries.interpreter =
      read_elf_linkage(CodeFile(target.open("exe")).mapped().bytes()).interpreter;
  std::vector<std::string> folders =
      split(variable_of(target, "LD_LIBRARY_PATH") + ":/lib:/lib64:/usr/lib:/usr/lib64", ":;");
  // After chroot(), the paths of mappings start with the new root's.
  std::error_code error;
  const std::string root = std::filesystem::read_symlink(target.path_of("root"), error);
  for (const Mapping& code : files_among(mappings, is_code)) {
    libraries.loaded.push_back(CodeFile(target, code).mapped());
    const std::string folder = code.path.substr(0, code.path.rfind('/'));
    folders.push_back(folder.starts_with(root + "/") ? folder.substr(root.size()) : folder);
  }
  libraries.can_find = [&](std::string_view name) {
    return std::ranges::any_of(
               folders,
               [&](const std::string& folder) {
                 return !!target.open(
                     fmt::format("{}/{}/{}", folder.starts_with('/') ? "root" : "cwd", folder,
                                 name),
                     O_PATH | O_NOFOLLOW);
               }) ||
           CodeFile(target.open("root/etc/ld.so.cache")).has(fmt::format("/{}{}", name, '\0'));
  };
  if (const std::optional<LoadObstacle> obstacle = obstacle_to_loading(module_path, libraries)) {
    target.refuse(obstacle->cause + "; " + obstacle->remedy);
  }
}

void require_free_descriptors(const TargetProcess& target) {
  for (const std::string& line : split(target.read("limits"), "\n")) {
    if (line.starts_with("Max open files") &&
        target.list("fd").size() + kNeededDescriptors >
            std::strtoull(split(line, " ").at(3).c_str(), nullptr, 10)) {
      target.refuse("is at its limit on open files; raise that with prlimit, then try again");
    }
  }
}

}  // namespace

bool has_sigquit_in(const TargetProcess& target, pid_t thread, const char* set) {
  const std::vector<std::string> words = target.status(set, fmt::format("task/{}/status", thread));
  // The set may have more bits than a number does.
  return !words.empty() &&
         (std::stoul(words[0].substr(words[0].size() - 1), nullptr, 16) >> (SIGQUIT - 1) & 1) != 0;
}

pid_t examine_for_attach(const TargetProcess& target, const std::string& module_path,
                         bool trusts_handlers) {
  std::this_thread::sleep_for(kStartUpTime - age_of_process(target.path_of("")));
  const std::vector<Mapping> mappings = mappings_of(target);
  const std::optional<CodeFile> runtime = find_runtime(target, mappings);
  const std::optional<pid_t> finalizer = find_finalizer_thread(target);
  target.require_running();
  if (!runtime) target.refuse("is not a Mono process");
  if (!runtime->has("nursery-size")) {
    target.refuse(
        "uses the Boehm collector, whose heap can be dumped only in a recorded run; start it with "
        "'heap-buddy run'");
  }
  if (!runtime->has("/tmp/.mono_attach_pid")) {
    target.refuse("has a Mono that was built without attach");
  }
  // Until this assertion came, strings had no closing zero. Either kind aborts on the other's
  // message.
  if (!runtime->has(R"(memcmp (cmd, "attach", 7))")) {
    target.refuse("has a Mono whose attach protocol is not that of 6.8 to 6.12");
  }
  if (runtime->machine() !=
      CodeFile(File(open(module_path.c_str(), O_RDONLY | O_CLOEXEC))).machine()) {
    target.refuse("is for another processor than " + module_path);
  }
  require_modules_libraries(target, mappings, module_path);
  for (const std::string& option : runtime_options_of(target)) {
    if (option == "--attach=disable") target.refuse("was started with --attach=disable");
    if (option.starts_with("--full-aot") || option.starts_with("--llvmonly")) {
      target.refuse(fmt::format("was started with {}, so it cannot compile the agent", option));
    }
  }
  if (!finalizer) target.refuse("has no finalizer thread: its Mono is starting or ending");
  if (!has_sigquit_in(target, *finalizer, "SigCgt") ||
      has_sigquit_in(target, *finalizer, "SigBlk")) {
    target.refuse("does not let Mono handle SIGQUIT, the signal that starts an attach");
  }
  if (const std::vector<std::string> users = target.status("Uid");
      users.size() > 1 && users[0] != users[1]) {
    target.refuse("runs setuid, where Mono disables attach");
  }
  require_monos_handler(target, mappings, trusts_handlers);
  require_free_descriptors(target);
  return *finalizer;
}

}  // namespace heapbuddy
