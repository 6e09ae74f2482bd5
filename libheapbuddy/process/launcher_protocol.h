#pragma once

#include <sys/socket.h>

#include <cstdlib>
#include <string_view>

#include "libheapbuddy/base/abstract_address.h"
#include "libheapbuddy/base/file.h"

// How `heap-buddy run` learns that the module was loaded: it waits for one datagram, on an abstract
// socket whose name is in the environment. The datagram is empty, or says why nothing is recorded.
namespace heapbuddy {

constexpr const char* kLauncherVariable = "HEAP_BUDDY_LAUNCHER";

// Unity's fork of Mono loads the profiler that this names, and so does the preloaded library.
constexpr const char* kProfileVariable = "MONO_PROFILE";
// `mono` puts these words before its arguments. Godot 3 takes all that follows a leading
// kProfileOption for one profiler's description.
constexpr const char* kOptionsVariable = "MONO_ENV_OPTIONS";
constexpr std::string_view kProfileOption = "--profile=";

inline File open_launcher_socket() {
  return File(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

// False if no launcher waits. It never blocks.
inline bool tell_launcher(std::string_view why_unrecorded = {}) {
  const char* const name = std::getenv(kLauncherVariable);
  if (name == nullptr) return false;
  const AbstractAddress address(name);
  return sendto(open_launcher_socket().descriptor(), why_unrecorded.data(), why_unrecorded.size(),
                MSG_NOSIGNAL, address.get(), address.size()) >= 0;
}

}  // namespace heapbuddy
