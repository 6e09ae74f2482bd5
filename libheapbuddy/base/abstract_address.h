#pragma once

#include <sys/socket.h>
#include <sys/un.h>

#include <cstddef>
#include <string_view>

namespace heapbuddy {

// The name of a local socket that has no file.
class AbstractAddress {
 public:
  explicit AbstractAddress(std::string_view name) {
    address_.sun_family = AF_UNIX;
    size_ = offsetof(sockaddr_un, sun_path) + 1 +
            name.copy(&address_.sun_path[1], sizeof(address_.sun_path) - 1);
  }

  const sockaddr* get() const { return reinterpret_cast<const sockaddr*>(&address_); }
  socklen_t size() const { return size_; }

 private:
  sockaddr_un address_{};
  socklen_t size_ = 0;
};

}  // namespace heapbuddy
