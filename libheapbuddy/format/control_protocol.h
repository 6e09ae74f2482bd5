#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

#include <array>
#include <cerrno>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/base/file.h"

// How `heap-buddy snapshot` reaches the module: one packet each way. The request is
// kDumpRequest and the start time of the run that is meant, or 0 for any. The reply is
// kDoneReply and the dump's absolute path, or kFailedReply and the cause.
//
// The socket's name is abstract, so it leaves nothing behind and does not depend on the length of
// any path. Such a name has no permissions: each side checks who the other is.
namespace heapbuddy {

constexpr std::string_view kDumpRequest = "snapshot ";
// Followed by the start time, a space and the name. Its reply has no path.
constexpr std::string_view kMarkRequest = "mark ";
constexpr std::string_view kDoneReply = "done ";
constexpr std::string_view kFailedReply = "failed ";

inline File open_control_socket() {
  return File(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

class ControlAddress {
 public:
  explicit ControlAddress(uint64_t pid) {
    // Containers may share a network, and so these names, while each has its own pids.
    struct stat pids {};
    stat("/proc/self/ns/pid", &pids);
    const std::string name =
        "heap-buddy/" + std::to_string(pids.st_ino) + "/" + std::to_string(pid);
    address_.sun_family = AF_UNIX;
    size_ = offsetof(sockaddr_un, sun_path) + 1 + name.copy(&address_.sun_path[1], name.size());
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_ = 0;
};

inline std::optional<ucred> peer_of(const File& connection) {
  ucred peer{};
  socklen_t size = sizeof(peer);
  const bool is_known =
      getsockopt(connection.descriptor(), SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0;
  return is_known ? std::optional(peer) : std::nullopt;
}

inline void send_packet(const File& connection, std::string_view word, std::string_view rest) {
  const std::string packet = std::string(word).append(rest);
  send(connection.descriptor(), packet.data(), packet.size(), MSG_NOSIGNAL);
}

// Empty if there is none, or the other side has gone.
inline std::string receive_packet(const File& connection) {
  std::array<char, 16384> packet{};
  ssize_t size = recv(connection.descriptor(), packet.data(), packet.size(), 0);
  // A peer that hangs up without reading is reported once, ahead of what it sent.
  if (size < 0 && errno == ECONNRESET) {
    size = recv(connection.descriptor(), packet.data(), packet.size(), 0);
  }
  return {packet.data(), size > 0 ? static_cast<size_t>(size) : 0};
}

}  // namespace heapbuddy
