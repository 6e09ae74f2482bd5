#include "analyzer/attach/mono_attach.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <csignal>
#include <filesystem>
#include <thread>
#include <vector>

#include "analyzer/attach/examination.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

using Clock = std::chrono::steady_clock;
using namespace std::chrono_literals;

std::string message_for(const AttachRequest& request) {
  constexpr char kStringType = 18;
  std::string body;
  for (const std::string& text : {std::string("attach"), request.assembly_path, request.argument}) {
    body += {kStringType, static_cast<char>(text.size())};
    body += text + '\0';
  }
  std::array<uint8_t, 10> header = {'M', 'O', 'N', 'O', 1, 0};
  store_little_endian(&header[6], static_cast<uint32_t>(body.size()));
  return std::string(text_of(header)) + body;
}

struct AttachSocket {
  std::string path;
  std::string inode;
};

// Those with this pid's name in the process's network namespace, whoever has them.
std::vector<AttachSocket> attach_sockets(const TargetProcess& target, pid_t own_pid) {
  constexpr size_t kInodeColumn = 6;
  const std::string ending = fmt::format("/.mono-{}", own_pid);
  std::vector<AttachSocket> sockets;
  for (const std::string& line : split(target.read("net/unix"), "\n")) {
    if (line.ends_with(ending)) {
      sockets.push_back({line.substr(line.find('/')), split(line, " ").at(kInodeColumn)});
    }
  }
  return sockets;
}

// Nothing unless the process itself listens there: an earlier one may have left the name behind.
File connect_at(const TargetProcess& target, std::string_view path) {
  sockaddr_un address{AF_UNIX, {}};
  path.copy(address.sun_path, sizeof(address.sun_path) - 1);
  File connection(socket(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0));
  if (connect(connection.descriptor(), reinterpret_cast<sockaddr*>(&address), sizeof(address)) !=
      0) {
    return {};
  }
  const std::optional<ucred> peer = peer_of(connection);
  return peer && peer->pid == target.pid() ? std::move(connection) : File();
}

// The folder is named for the user as the process knows it, which may not be as we do.
File connect_to_mono(const TargetProcess& target, const AttachRequest& request) {
  constexpr std::string_view kTmp = "/tmp/";
  for (const AttachSocket& socket : attach_sockets(target, request.own_pid)) {
    if (!socket.path.starts_with(kTmp)) continue;
    if (File connection = connect_at(target, socket.path.substr(kTmp.size()))) return connection;
  }
  return {};
}

// Mono listens once its finalizer thread is free, which may be much later. The trigger goes as soon
// as the signal has been handled, or a SIGQUIT that asks for a thread dump would find it.
File signal_and_connect(const TargetProcess& target, const AttachRequest& request) {
  const std::string trigger = fmt::format(".mono_attach_pid{}", request.own_pid);
  if (!File(
          open(trigger.c_str(), O_RDONLY | O_CREAT | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC, 0600))) {
    throw SystemError(fmt::format("cannot create /tmp/{} for process {}", trigger, target.pid()),
                      errno);
  }
  // Only the finalizer thread is interrupted, so no call of the program's fails with EINTR.
  const int error = target.has_ended()                                                ? ESRCH
                    : syscall(SYS_tgkill, target.pid(), request.thread, SIGQUIT) == 0 ? 0
                                                                                      : errno;
  const Clock::time_point start = Clock::now();
  File connection;
  while (error == 0 && !(connection = connect_to_mono(target, request)) && !target.has_ended()) {
    const Clock::duration waited = Clock::now() - start;
    if (waited > 2s && !has_sigquit_in(target, request.thread, "SigPnd")) unlink(trigger.c_str());
    std::this_thread::sleep_for(std::clamp<Clock::duration>(waited / 20, 100us, 20ms));
  }
  if (!connection) unlink(trigger.c_str());
  if (error != 0) throw SystemError(fmt::format("cannot signal process {}", target.pid()), error);
  return connection;
}

}  // namespace

bool has_attach_socket(const TargetProcess& target, pid_t own_pid) {
  for (const AttachSocket& one : attach_sockets(target, own_pid)) {
    const std::string socket = fmt::format("socket:[{}]", one.inode);
    for (const std::string& descriptor : target.list("fd")) {
      std::error_code error;
      if (std::filesystem::read_symlink(target.path_of(descriptor), error) == socket) return true;
    }
  }
  return false;
}

std::string run_through_attach(const TargetProcess& target, const AttachRequest& request) {
  const std::string message = message_for(request);
  File connection =
      request.thread != 0 ? signal_and_connect(target, request) : connect_to_mono(target, request);
  if (!connection) {
    target.require_running();
    target.refuse("has used Mono's attach mechanism already, which works only once");
  }
  std::string answer;
  // An abort, as at exit, can end the assembly before it has begun, and then Mono listens again.
  for (Clock::duration pause = 1ms; connection; connection = connect_to_mono(target, request)) {
    // Mono reads each part with one call, and waits for more until the connection ends.
    send(connection.descriptor(), message.data(), message.size(), MSG_NOSIGNAL);
    shutdown(connection.descriptor(), SHUT_WR);
    unlink(fmt::format(".mono_attach_pid{}", request.own_pid).c_str());
    std::array<char, 1024> block{};
    for (ssize_t count = 0;
         (count = read(connection.descriptor(), block.data(), block.size())) > 0;) {
      answer.assign(block.data(), count);
    }
    std::this_thread::sleep_for(pause = std::min<Clock::duration>(pause * 2, 1s));
  }
  return answer;
}

}  // namespace heapbuddy
