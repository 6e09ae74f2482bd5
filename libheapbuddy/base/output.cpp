#include "libheapbuddy/base/output.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/log/header.h"

namespace heapbuddy {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

void refuse_if_precious(const std::string& path, const struct stat& existing,
                        const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    struct stat status {};
    if (stat(input.c_str(), &status) == 0 && status.st_dev == existing.st_dev &&
        status.st_ino == existing.st_ino) {
      throw Error(path + ": the output is also an input; choose another name");
    }
  }
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::array<uint8_t, kIdentityBytes> start{};
  if (read(file.descriptor(), start.data(), start.size()) == static_cast<ssize_t>(start.size()) &&
      identify(start).value_or(Identity{}).version >= kFormatVersion) {
    throw Error(path + ": holds a heap-buddy recording; remove it or choose another name");
  }
}

}  // namespace

Output::Output(const std::string& path, const std::vector<std::string>& inputs) {
  if (path.empty() || path == "-") return;
  path_ = path;
  struct stat existing {};
  const bool exists = stat(path.c_str(), &existing) == 0;
  if (exists && !S_ISREG(existing.st_mode)) {
    file_ = File(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    if (exists) {
      refuse_if_precious(path, existing, inputs);
      // Replace what a link points to, not the link.
      std::array<char, PATH_MAX> target{};
      if (realpath(path.c_str(), target.data()) != nullptr) path_ = target.data();
    }
    temporary_path_ = path_ + ".XXXXXX";
    file_ = File(mkostemp(temporary_path_.data(), O_CLOEXEC));
  }
  if (!file_) throw system_error("cannot write " + path, errno);
}

Output::~Output() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void Output::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kBufferBytes) flush();
}

void Output::flush() {
  const int error = write_all(descriptor(), bytes_of(buffer_));
  buffer_.clear();
  if (error == EPIPE && !file_) throw OutputClosed{};
  if (error != 0) throw system_error("cannot write " + (file_ ? path_ : "the output"), error);
}

void Output::commit() {
  flush();
  if (temporary_path_.empty()) return;
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    throw system_error("cannot write " + path_, errno);
  }
  temporary_path_.clear();
}

bool Output::is_terminal() const { return isatty(descriptor()) != 0; }

int Output::descriptor() const { return file_ ? file_.descriptor() : STDOUT_FILENO; }

}  // namespace heapbuddy
