#include "analyzer/hosts/watcher.h"

#include <fmt/format.h>
#include <glib.h>
#include <poll.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cstdlib>
#include <exception>
#include <filesystem>
#include <optional>
#include <set>
#include <system_error>
#include <utility>
#include <vector>

#include "analyzer/cli/module_search.h"
#include "analyzer/hosts/host.h"
#include "analyzer/hosts/processes.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/process/control_protocol.h"
#include "libheapbuddy/process/launcher_protocol.h"

namespace heapbuddy {
namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr std::chrono::milliseconds kFirstPeriod = 100ms;
constexpr std::chrono::milliseconds kMaxPeriod = 2s;
// A start-up script may end before the Mono that it has put in the background begins.
constexpr std::chrono::seconds kPatienceWithDaemons = 10s;

fs::file_time_type time_written(const std::string& path) {
  std::error_code error;
  return fs::last_write_time(path, error);
}

class Watcher {
 public:
  // In the process that becomes the program.
  Watcher(Launch launch, std::string name, File socket)
      : launch_(std::move(launch)), name_(std::move(name)), socket_(std::move(socket)) {}

  // The rest is for the process that is left behind. A pipe that it held would not close when the
  // program closes it.
  void close_other_files() const {
    std::vector<int> descriptors;
    std::error_code error;
    for (const fs::directory_entry& entry : fs::directory_iterator("/proc/self/fd", error)) {
      descriptors.push_back(std::atoi(entry.path().filename().c_str()));
    }
    for (const int one : descriptors) {
      if (one != STDERR_FILENO && one != socket_.descriptor() && one != ending_.descriptor()) {
        close(one);
      }
    }
  }

  void watch() {
    for (auto period = kFirstPeriod; !has_ended(); period = std::min(2 * period, kMaxPeriod)) {
      wait(ending_ ? period : kFirstPeriod, ending_.descriptor());
      if (has_module_loaded()) return;
    }
    const Clock::time_point deadline = Clock::now() + kPatienceWithDaemons;
    while (cause_.empty() && Clock::now() < deadline && !heirs().empty()) {
      wait(kFirstPeriod, -1);
      if (has_module_loaded()) return;
    }
    // A sandbox may have kept the module's datagram from us.
    if (take_message() || time_written(launch_.log) != log_written_) return;
    warn("nothing was recorded: " + (cause_.empty() ? likely_cause() : cause_));
  }

 private:
  std::vector<pid_t> heirs() const { return heirs_of(program_, kLauncherVariable, name_); }

  bool has_ended() const {
    pollfd ending{ending_.descriptor(), POLLIN, 0};
    return ending_ ? poll(&ending, 1, 0) > 0 : !is_running(program_);
  }

  void wait(std::chrono::milliseconds period, int other_descriptor) const {
    std::array<pollfd, 2> watched = {
        {{socket_.descriptor(), POLLIN, 0}, {other_descriptor, POLLIN, 0}}};
    poll(watched.data(), watched.size(), static_cast<int>(period.count()));
  }

  // Whether the module has spoken. If it gave a cause, this prints it.
  bool take_message() const {
    pollfd message{socket_.descriptor(), POLLIN, 0};
    if (poll(&message, 1, 0) <= 0) return false;
    if (const std::string cause = receive_packet(socket_); !cause.empty()) {
      warn("nothing was recorded: " + cause);
    }
    return true;
  }

  // Also warns at once of a Mono that runs without it, so that nobody plays an hour for nothing.
  bool has_module_loaded() {
    if (take_message()) return true;
    std::vector<pid_t> processes = heirs();
    processes.push_back(program_);
    for (const pid_t process : processes) {
      const std::set<std::string> files = files_mapped_by(process);
      const auto has = [&](const std::string& name) {
        return std::ranges::any_of(
            files, [&](const std::string& file) { return file.ends_with("/" + name); });
      };
      // Mono loads profilers before its class library.
      if (!has("mscorlib.dll")) continue;
      if (has(kModuleFile)) {
        take_message();
        return true;
      }
      if (cause_.empty()) note_unrecorded(process, files);
    }
    return false;
  }

  void note_unrecorded(pid_t process, const std::set<std::string>& files) {
    // A process that has just ended has none.
    const Environment environment = environment_of(process);
    Host host;
    for (const std::string& file : files) {
      const std::optional<Binary> binary = Binary::open(file);
      if (binary && binary->is_runtime()) host.runtime = binary;
    }
    if (!host.runtime || environment.empty()) return;
    if (const std::optional<LoadObstacle> obstacle = host.obstacle()) {
      cause_ = obstacle->cause;
    } else {
      cause_ = fmt::format("process {} started the Mono in {} without the module, {}", process,
                           host.runtime->path(), reason_in(environment));
    }
    warn("nothing is being recorded: " + cause_);
  }

  std::string reason_in(const Environment& environment) const {
    const auto has = [&](const char* name, const std::string& text) {
      return environment.contains(name) && environment.at(name).find(text) != std::string::npos;
    };
    if (launch_.is_mono) return "which it cannot load" + see_doctor();
    for (const char* variable : {kOptionsVariable, kProfileVariable}) {
      if (has(variable, "heap-buddy")) continue;
      return fmt::format("as {} was changed on the way; pass it on", variable);
    }
    if (!has("LD_LIBRARY_PATH", launch_.module_folder)) {
      return "as LD_LIBRARY_PATH was replaced on the way; add to it instead" + or_preload(", or ");
    }
    return fmt::format("as it reads neither {} nor {}{}", kProfileVariable, kOptionsVariable,
                       launch_.is_preloaded ? see_doctor() : or_preload("; "));
  }

  std::string likely_cause() const {
    if (launch_.is_mono) {
      return launch_.program + " ended without loading the module" + see_doctor();
    }
    if (launch_.is_preloaded) {
      return launch_.program + " ended without starting a Mono that could load the module" +
             see_doctor();
    }
    return fmt::format(
        "{} started no Mono, or one that reads neither {} nor {}, or it did not pass on those and "
        "LD_LIBRARY_PATH{}",
        launch_.program, kProfileVariable, kOptionsVariable, or_preload("; if it embeds Mono, "));
  }

  std::string or_preload(const std::string& lead) const {
    return launch_.is_preloaded ? "" : lead + "run it with --preload=on";
  }
  std::string see_doctor() const { return "; see 'heap-buddy doctor " + launch_.program + "'"; }

  const Launch launch_;
  const std::string name_;
  const File socket_;
  const pid_t program_ = getpid();
  // Readable once the program has ended. Linux before 5.3 has none.
  const File ending_ =
      away_from_standard_streams(File(static_cast<int>(syscall(SYS_pidfd_open, program_, 0))));
  const fs::file_time_type log_written_ = time_written(launch_.log);
  std::string cause_;
};

}  // namespace

void start_watcher(const Launch& launch) {
  const std::string name = fmt::format("heap-buddy/run/{}/{:08x}", getpid(), g_random_int());
  File socket = away_from_standard_streams(open_launcher_socket());
  const AbstractAddress address(name);
  if (bind(socket.descriptor(), address.get(), address.size()) != 0) return;
  setenv(kLauncherVariable, name.c_str(), 1);
  Watcher watcher(launch, name, std::move(socket));

  const pid_t child = fork();
  if (child > 0) TEMP_FAILURE_RETRY(waitpid(child, nullptr, 0));
  if (child != 0) return;
  // In a session of its own, it outlives a Ctrl-C that ends the program.
  setsid();
  watcher.close_other_files();
  try {
    if (fork() == 0) watcher.watch();
  } catch (const std::exception& error) {
    warn(std::string("cannot tell whether anything is recorded: ") + error.what());
  }
  _exit(EXIT_SUCCESS);
}

}  // namespace heapbuddy
