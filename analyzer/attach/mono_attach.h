#pragma once

#include <string>

#include "analyzer/cli/target_process.h"

// The client's side of Mono's attach mechanism. A trigger file and SIGQUIT make Mono listen on a
// socket, once in its life, and a message there names an assembly to run.
namespace heapbuddy {

// A longer string cannot be encoded.
constexpr size_t kMaxAttachStringBytes = 127;

struct AttachRequest {
  pid_t own_pid = 0;
  std::string assembly_path;
  std::string argument;
  pid_t thread = 0;  // to signal; 0 if Mono has been signalled before
};

// Whether the process has the socket, be it still listening or not.
bool has_attach_socket(const TargetProcess& target, pid_t own_pid);

// As the process's user, with its /tmp as the current folder. From the signal on, the process's
// next collection waits until the assembly has shut the socket down, so this does not give up while
// the process lives. Returns what the assembly wrote to the connection, or throws an Error.
std::string run_through_attach(const TargetProcess& target, const AttachRequest& request);

}  // namespace heapbuddy
