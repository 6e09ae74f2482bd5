#include "analyzer/attach/agent_loader.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <grp.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <functional>
#include <memory>
#include <optional>

#include "analyzer/attach/examination.h"
#include "analyzer/attach/mono_attach.h"
#include "analyzer/cli/module_search.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/output.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

constexpr const char* kAgentFile = "heap-buddy-agent.exe";

File open_own_file(const std::string& path) {
  File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw SystemError("cannot read " + path, errno);
  return file;
}

void copy_to(const File& source, const std::string& path) {
  Output output(path, {}, [](const std::string&) {});
  output.copy_from(source);
  output.commit();
}

// Runs `work` in a process that outlives this one: it has its own session and no parent of ours, so
// that neither a terminal nor the end of a process group reaches it. It sends one packet, as a
// reply of the control protocol.
File run_detached(const std::function<void()>& work) {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw SystemError("cannot open a socket", errno);
  }
  File ours(ends[0]);
  const File theirs(ends[1]);
  const pid_t child = fork();
  if (child < 0) throw SystemError("cannot start a process", errno);
  if (child > 0) {
    waitpid(child, nullptr, 0);
    return ours;
  }
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_SETMASK, &all, nullptr);
  if (setsid() < 0 || fork() != 0) _exit(0);
  prctl(PR_SET_NAME, "mono-attach");
  // Whoever reads our output would wait for this process too.
  const File nothing(open("/dev/null", O_RDWR | O_CLOEXEC));
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    dup2(nothing.descriptor(), stream);
  }
  try {
    work();
    send_packet(theirs, kDoneReply, "");
  } catch (const std::exception& error) {
    send_packet(theirs, kFailedReply, error.what());
  }
  _exit(0);
}

// What is made in the process's /tmp belongs to its user, and follows links with that user's
// rights.
void enter_tmp_as_user(const TargetProcess& target, const TargetIdentity& identity) {
  if (fchdir(target.open("root/tmp", O_DIRECTORY).descriptor()) != 0) {
    target.refuse("has no /tmp, which Mono's attach mechanism needs");
  }
  umask(0077);
  if (geteuid() != identity.user &&
      (setgroups(0, nullptr) != 0 || setgid(identity.group) != 0 || setuid(identity.user) != 0)) {
    throw SystemError(fmt::format("cannot become user {}", identity.user), errno);
  }
}

// Mono refuses any other folder, and then cannot be asked again.
void make_private_folder(const TargetProcess& target, const std::string& folder) {
  struct stat status {};
  if (mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
    throw SystemError(fmt::format("cannot create /tmp/{} for process {}", folder, target.pid()),
                      errno);
  }
  if (lstat(folder.c_str(), &status) != 0 || !S_ISDIR(status.st_mode) ||
      status.st_uid != geteuid() || (status.st_mode & ACCESSPERMS) != S_IRWXU) {
    target.refuse(
        fmt::format("needs its /tmp/{} to be a folder of its user's with mode 0700", folder));
  }
}

bool forbids_code(const std::string& folder) {
  struct statvfs status {};
  return statvfs(folder.c_str(), &status) == 0 && (status.f_flag & ST_NOEXEC) != 0;
}

}  // namespace

void load_agent(const TargetProcess& target, const TargetIdentity& identity, bool trusts_handlers,
                const Deadline& deadline) {
  const std::optional<std::string> folder = find_module_folder();
  if (!folder) {
    throw Error(
        fmt::format("cannot find {}; 'heap-buddy doctor' says where it should be", kModuleFile));
  }
  const std::string module_path = *folder + "/" + kModuleFile;
  const std::string agent_path = *folder + "/" + kAgentFile;
  if (access(agent_path.c_str(), F_OK) != 0) {
    throw Error(agent_path + " is missing; heap-buddy must be built with mcs to attach");
  }
  const File module = open_own_file(module_path);
  const File agent = open_own_file(agent_path);

  AttachRequest request;
  request.own_pid = identity.own_pid;
  request.thread = examine_for_attach(target, module_path, trusts_handlers);
  // A socket that still listens is one whose client was killed, and the process is waiting.
  if (has_attach_socket(target, identity.own_pid)) request.thread = 0;
  const std::string user_folder = "mono-" + user_name_of(target, identity);
  request.assembly_path = fmt::format("/tmp/{}/{}", user_folder, kAgentFile);
  const bool shares_module = module_path.size() <= kMaxAttachStringBytes &&
                             is_same_as_ours(target, "root" + module_path, module_path);
  const std::string module_copy = fmt::format("{}/heap-buddy-{}.so", user_folder, identity.own_pid);
  constexpr size_t kMaxFolderBytes = 64;
  if (user_folder.size() > kMaxFolderBytes) {
    target.refuse("has a user whose name is too long for Mono's socket");
  }

  const File outcome = run_detached([&] {
    enter_tmp_as_user(target, identity);
    make_private_folder(target, user_folder);
    // The assembly stays, since the program may read the file of each that is loaded.
    copy_to(agent, user_folder + "/" + kAgentFile);
    const bool needs_copy = !shares_module || access(module_path.c_str(), R_OK) != 0;
    if (needs_copy && forbids_code(user_folder)) {
      target.refuse(fmt::format(
          "cannot read {}, nor run a copy in its /tmp, which is mounted noexec", module_path));
    }
    const std::unique_ptr<const char, int (*)(const char*)> removed(module_copy.c_str(), unlink);
    if (needs_copy) copy_to(module, module_copy);
    request.argument = needs_copy ? "/tmp/" + module_copy : module_path;
    const std::string failure = run_through_attach(target, request);
    if (!failure.empty()) target.refuse("could not start the agent: " + failure);
  });
  deadline.await(target, outcome,
                 "Mono attaches on its finalizer thread, so a finalizer may be stuck; or a "
                 "security policy keeps it from its /tmp. A process "
                 "named mono-attach goes on waiting for it; do not kill that");
  if (const std::string reply = receive_packet(outcome); reply.starts_with(kFailedReply)) {
    throw Error(reply.substr(kFailedReply.size()));
  }
}

}  // namespace heapbuddy
