#pragma once

#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/un.h>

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
// Followed by the most bytes to keep of an object's contents, and sent with the descriptor of an
// empty file. The agent writes the dump there, and its reply has no path. A module that records
// answers as it does to kDumpRequest.
constexpr std::string_view kAttachRequest = "attach ";
constexpr std::string_view kDoneReply = "done ";
constexpr std::string_view kFailedReply = "failed ";

inline File open_control_socket() {
  return File(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

class ControlAddress {
 public:
  // `pid` is the one that the process has in its own namespace, and `folder` is its folder in
  // /proc.
  explicit ControlAddress(uint64_t pid, const std::string& folder = "/proc/self") {
    // Containers may share a network, and so these names, while each has its own pids.
    struct stat pids {};
    stat((folder + "/ns/pid").c_str(), &pids);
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

// `file` is a descriptor to send along, or -1.
void send_packet(const File& connection, std::string_view word, std::string_view rest,
                 int file = -1);

// Empty if there is none, or the other side has gone. `file` gets a descriptor that came with it.
std::string receive_packet(const File& connection, File* file = nullptr);

}  // namespace heapbuddy
