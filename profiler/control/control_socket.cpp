#include "profiler/control/control_socket.h"

#include <poll.h>
#include <unistd.h>

#include <optional>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

constexpr int kMaxWaitingRequests = 16;
constexpr int kMillisecondsForRequest = 2000;
constexpr int kMillisecondsAfterFault = 100;

}  // namespace

ControlSocket::ControlSocket(const Process& process) : process_(process) {
  File listener = away_from_standard_streams(open_control_socket());
  const ControlAddress address(process.pid);
  if (!listener || bind(listener.descriptor(), address.get(), address.size()) != 0 ||
      listen(listener.descriptor(), kMaxWaitingRequests) != 0) {
    throw SystemError("cannot listen for 'heap-buddy snapshot'", errno);
  }
  socket_ = HeldFile(std::move(listener), "the snapshot socket");
}

void ControlSocket::serve(const Handlers& handlers) {
  spare_.release_if_needed();
  answer_one(handlers);
  spare_.acquire();
}

void ControlSocket::answer_one(const Handlers& handlers) {
  // If the program closed the descriptor, its number may now be a socket of the program's own.
  const File connection(socket_.fault() != nullptr ? -1
                                                   : accept4(descriptor(), nullptr, nullptr,
                                                             SOCK_CLOEXEC | SOCK_NONBLOCK));
  if (!connection) {
    // After a failed accept the descriptor stays readable. The wait keeps this thread from
    // spinning.
    poll(nullptr, 0, kMillisecondsAfterFault);
    return;
  }
  if (const std::optional<ucred> peer = peer_of(connection); !peer || peer->uid != geteuid()) {
    return send_packet(connection, kFailedReply, "only its owner can take a snapshot");
  }
  pollfd request{connection.descriptor(), POLLIN, 0};
  // A client that has hung up gets no dump, so the program is not paused for nobody.
  if (TEMP_FAILURE_RETRY(poll(&request, 1, kMillisecondsForRequest)) <= 0 ||
      (request.revents & POLLHUP) != 0) {
    return;
  }

  File file;
  const std::string packet = receive_packet(connection, &file);
  try {
    if (packet.starts_with(kAttachRequest)) {
      if (!handlers.dump_into) return send_packet(connection, kDoneReply, handlers.take_dump());
      if (!file) throw Error("it has too many open files");
      handlers.dump_into(file, parse_count("contents", packet.substr(kAttachRequest.size())));
      return send_packet(connection, kDoneReply, "");
    }
    for (const uint64_t start_unix_us : {uint64_t{0}, process_.start_unix_us}) {
      const std::string run = std::to_string(start_unix_us);
      if (packet == std::string(kDumpRequest) + run) {
        return send_packet(connection, kDoneReply, handlers.take_dump());
      }
      if (const std::string start = std::string(kMarkRequest) + run + " ";
          packet.starts_with(start)) {
        handlers.mark(packet.substr(start.size()));
        return send_packet(connection, kDoneReply, "");
      }
    }
    throw Error("it is not the run that was meant");
  } catch (const Error& error) {
    send_packet(connection, kFailedReply, error.what());
  }
}

}  // namespace heapbuddy
