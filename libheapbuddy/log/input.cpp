#include "libheapbuddy/log/input.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

constexpr size_t kReadBytes = size_t{256} << 10;

}  // namespace

Input::Input(std::string path)
    : path_(std::move(path)), file_(open(path_.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK)) {
  struct stat status {};
  if (!file_ || fstat(file_.descriptor(), &status) != 0) {
    throw system_error("cannot read " + path_, errno);
  }
  if (S_ISDIR(status.st_mode)) throw system_error("cannot read " + path_, EISDIR);
  // Some reports read their input twice.
  if (!S_ISREG(status.st_mode)) throw Error(path_ + ": not a regular file; save it to one first");
  file_bytes_ = status.st_size;
}

Bytes Input::peek(size_t count) {
  if (window_.size() - window_start_ < count) {
    std::copy(window_.begin() + window_start_, window_.end(), window_.begin());
    window_.truncate(window_.size() - window_start_);
    window_start_ = 0;
    while (window_.size() < count) {
      uint8_t* const place = window_.prepare(kReadBytes);
      if (place == nullptr) throw system_error("cannot read " + path_, ENOMEM);
      const size_t arrived = read_some(place, kReadBytes);
      if (arrived == 0) break;
      window_.commit(arrived);
    }
  }
  return window_.view().subspan(window_start_, std::min(count, window_.size() - window_start_));
}

void Input::skip(size_t count) {
  window_start_ += count;
  offset_ += count;
}

void Input::refresh() {
  window_.clear();
  window_start_ = 0;
}

double Input::fraction_read() const {
  return offset_ >= file_bytes_ ? 1
                                : static_cast<double>(offset_) / static_cast<double>(file_bytes_);
}

size_t Input::read_some(uint8_t* place, size_t count) {
  const auto position = static_cast<off_t>(offset_ + window_.size());
  const ssize_t arrived = TEMP_FAILURE_RETRY(pread(file_.descriptor(), place, count, position));
  if (arrived < 0) throw system_error("cannot read " + path_, errno);
  return arrived;
}

}  // namespace heapbuddy
