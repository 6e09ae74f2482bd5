#pragma once

#include <cstring>
#include <stdexcept>
#include <string>

namespace heapbuddy {

// Bad usage or unreadable input. The message is one line that names the cause; it ends the
// analyzer, or the module's start-up, with exit status 2.
class Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

inline Error system_error(const std::string& what, int error_number) {
  return Error(what + ": " + std::strerror(error_number));
}

}  // namespace heapbuddy
