#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <cstdlib>
#include <string_view>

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

// False if no launcher waits. It never blocks.
inline bool tell_launcher(std::string_view why_unrecorded = {}) {
  const char* const name = std::getenv(kLauncherVariable);
  if (name == nullptr) return false;
  sockaddr_un address{};
  address.sun_family = AF_UNIX;
  const size_t length =
      std::string_view(name).copy(&address.sun_path[1], sizeof(address.sun_path) - 1);
  const File sender(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
  return sendto(sender.descriptor(), why_unrecorded.data(), why_unrecorded.size(), MSG_NOSIGNAL,
                reinterpret_cast<const sockaddr*>(&address),
                offsetof(sockaddr_un, sun_path) + 1 + length) >= 0;
}

}  // namespace heapbuddy
