#pragma once

#include <algorithm>
#include <array>
#include <cerrno>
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

class SystemError : public Error {
 public:
  SystemError(const std::string& what, int error_number)
      : Error(what + ": " + std::strerror(error_number)), error_number_(error_number) {}

  // Whether the machine ran out of something, which no change of options would have avoided.
  bool is_shortage() const {
    constexpr std::array kShortages = {ENOSPC, EDQUOT, EFBIG, EMFILE, ENFILE, ENOMEM, EAGAIN};
    return std::count(kShortages.begin(), kShortages.end(), error_number_) > 0;
  }

 private:
  int error_number_;
};

}  // namespace heapbuddy
