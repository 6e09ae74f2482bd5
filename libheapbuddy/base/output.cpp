#include "libheapbuddy/base/output.h"

#include <fcntl.h>
#include <libgen.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <cstdio>
#include <cstdlib>
#include <utility>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {
namespace {

constexpr size_t kBufferBytes = size_t{256} << 10;

bool is_same_file(const struct stat& one, const struct stat& other) {
  return one.st_dev == other.st_dev && one.st_ino == other.st_ino;
}

void refuse_if_input(const std::string& name, const struct stat& existing,
                     const std::vector<std::string>& inputs) {
  for (const std::string& input : inputs) {
    struct stat status {};
    if (stat(input.c_str(), &status) == 0 && is_same_file(status, existing)) {
      throw Error(name + ": the output is also an input; choose another name");
    }
  }
}

std::string path_of_descriptor(int descriptor) {
  return "/proc/self/fd/" + std::to_string(descriptor);
}

}  // namespace

Output::Output() : Output({}, {}, nullptr) {}

Output::Output(const std::string& path, const std::vector<std::string>& inputs,
               ReplacementCheck check_replacement) {
  struct stat standard {};
  const bool is_redirected = fstat(STDOUT_FILENO, &standard) == 0 && S_ISREG(standard.st_mode);
  if (path.empty() || path == "-") {
    if (is_redirected) refuse_if_input("standard output", standard, inputs);
    return;
  }
  path_ = path;
  struct stat existing {};
  if (stat(path.c_str(), &existing) != 0) {
    create_new_file();
  } else if (!S_ISREG(existing.st_mode)) {
    file_ = File(open(path.c_str(), O_WRONLY | O_CLOEXEC));
  } else {
    refuse_if_input(path, existing, inputs);
    check_replacement(path);
    // /dev/stdout names standard output's own file when a script redirects it.
    if (is_redirected && is_same_file(existing, standard)) return;
    // Replace what a link points to, not the link.
    std::array<char, PATH_MAX> target{};
    if (realpath(path.c_str(), target.data()) != nullptr) path_ = target.data();
    if (access(path_.c_str(), W_OK) == 0) create_new_file();
  }
  if (!file_) throw SystemError("cannot write " + path, errno);
}

// Where the file system allows it the file has no name yet, so even a kill leaves nothing behind.
void Output::create_new_file() {
  is_new_file_ = true;
  std::string scratch = path_;
  file_ = File(open(dirname(scratch.data()), O_TMPFILE | O_WRONLY | O_CLOEXEC, S_IRUSR | S_IWUSR));
  if (file_ && access(path_of_descriptor(file_.descriptor()).c_str(), F_OK) == 0) return;
  temporary_path_ = path_ + ".XXXXXX";
  file_ = File(mkostemp(temporary_path_.data(), O_CLOEXEC));
}

Output::~Output() {
  if (!temporary_path_.empty()) unlink(temporary_path_.c_str());
}

void Output::write(std::string_view text) {
  buffer_ += text;
  if (buffer_.size() >= kBufferBytes) flush();
}

void Output::copy_from(const File& source) {
  std::string block(kBufferBytes, '\0');
  for (ssize_t count = 0; (count = read(source.descriptor(), block.data(), block.size())) != 0;) {
    if (count < 0) throw SystemError("cannot read what is to be copied to " + path_, errno);
    write(std::string_view(block).substr(0, count));
  }
}

void Output::flush() {
  const int error = write_all(descriptor(), bytes_of(buffer_));
  buffer_.clear();
  if (error == EPIPE && !file_) throw OutputClosed{};
  if (error != 0) throw SystemError("cannot write " + (file_ ? path_ : "the output"), error);
}

void Output::commit() {
  flush();
  if (!std::exchange(is_new_file_, false)) return;
  if (temporary_path_.empty()) {
    // A link cannot replace a file, and a rename needs a name to start from.
    const std::string name = path_ + "." + std::to_string(getpid()) + ".tmp";
    if (linkat(AT_FDCWD, path_of_descriptor(file_.descriptor()).c_str(), AT_FDCWD, name.c_str(),
               AT_SYMLINK_FOLLOW) != 0) {
      throw SystemError("cannot write " + path_, errno);
    }
    temporary_path_ = name;
  }
  if (rename(temporary_path_.c_str(), path_.c_str()) != 0) {
    throw SystemError("cannot write " + path_, errno);
  }
  temporary_path_.clear();
}

bool Output::commit_unless_taken(const std::string& path) {
  flush();
  const std::string source =
      temporary_path_.empty() ? path_of_descriptor(descriptor()) : temporary_path_;
  if (linkat(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), AT_SYMLINK_FOLLOW) == 0) return true;
  // Some file systems have no hard links.
  if (errno != EEXIST && !temporary_path_.empty() &&
      renameat2(AT_FDCWD, source.c_str(), AT_FDCWD, path.c_str(), RENAME_NOREPLACE) == 0) {
    temporary_path_.clear();
    return true;
  }
  if (errno != EEXIST) throw SystemError("cannot write " + path, errno);
  return false;
}

bool Output::is_terminal() const { return isatty(descriptor()) != 0; }

int Output::descriptor() const { return file_ ? file_.descriptor() : STDOUT_FILENO; }

}  // namespace heapbuddy
