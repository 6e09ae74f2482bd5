#include "analyzer/attach/agent_connection.h"

#include <fcntl.h>
#include <sched.h>
#include <sys/file.h>
#include <unistd.h>

#include <chrono>
#include <thread>

#include "analyzer/attach/agent_loader.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kRetryPeriod{10};

// The control socket's name is known only within its network namespace. This command has no other
// use for a network, so it stays there.
void join_network(const TargetProcess& target) {
  const File network = target.open("ns/net");
  if (!network || is_same_as_ours(target, "ns/net", "/proc/self/ns/net")) return;
  if (setns(network.descriptor(), CLONE_NEWNET) != 0) {
    target.refuse(
        "has a network namespace of its own; attach from inside its container, or as root");
  }
}

// Nothing if the process does not listen. It answers only its own user.
File try_to_connect(const TargetProcess& target, const TargetIdentity& identity,
                    const Deadline& deadline) {
  const ControlAddress address(identity.own_pid, target.path_of(""));
  const uid_t own_user = geteuid();
  while (true) {
    File connection = open_control_socket();
    if (!connection || seteuid(identity.user) != 0) {
      throw SystemError("cannot open a socket as the process's user", errno);
    }
    const int error =
        connect(connection.descriptor(), address.get(), address.size()) == 0 ? 0 : errno;
    if (seteuid(own_user) != 0) throw SystemError("cannot change the user back", errno);
    if (error == 0) {
      const std::optional<ucred> peer = peer_of(connection);
      if (!peer || peer->pid != target.pid()) {
        target.refuse(
            "cannot be reached: another process has taken the name of its control socket");
      }
      return connection;
    }
    if (error != EAGAIN) return {};
    deadline.check(target);
    std::this_thread::sleep_for(kRetryPeriod);
  }
}

}  // namespace

File connect_to_agent(const TargetProcess& target, bool trusts_handlers, const Deadline& deadline) {
  const TargetIdentity identity = identity_of(target);
  join_network(target);
  // Clients take turns, as Mono answers a second signal with a thread dump. A lock on the process's
  // folder in /proc leaves nothing behind.
  const File lock = target.open(".", O_DIRECTORY);
  while (true) {
    const bool is_locked = flock(lock.descriptor(), LOCK_EX | LOCK_NB) == 0;
    if (File connection = try_to_connect(target, identity, deadline)) return connection;
    if (is_locked) break;
    deadline.check(
        target,
        "an earlier attach is still waiting for its finalizer thread, so a finalizer may be stuck");
    std::this_thread::sleep_for(kRetryPeriod);
  }
  load_agent(target, identity, trusts_handlers, deadline);
  File connection = try_to_connect(target, identity, deadline);
  if (!connection) {
    target.require_running();
    target.refuse("did not start the agent; its standard error may say why");
  }
  return connection;
}

}  // namespace heapbuddy
