#include "profiler/support/held_file.h"

#include <fcntl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <unistd.h>

namespace heapbuddy {
namespace {

File open_for_reading(const char* path) {
  return away_from_standard_streams(File(open(path, O_RDONLY | O_CLOEXEC)));
}

}  // namespace
namespace {

// A socket has an inode of its own, by which HeldFile knows it, and needs no file system.
File open_placeholder() {
  return away_from_standard_streams(File(socket(AF_UNIX, SOCK_DGRAM | SOCK_CLOEXEC, 0)));
}

}  // namespace

HeldFile::HeldFile(File file, std::string path) : file_(std::move(file)), path_(std::move(path)) {
  struct stat status {};
  fstat(descriptor(), &status);
  device_ = status.st_dev;
  inode_ = status.st_ino;
  is_regular_ = S_ISREG(status.st_mode);
}

bool HeldFile::is_still_ours() const {
  struct stat status {};
  return fstat(descriptor(), &status) == 0 && status.st_dev == device_ && status.st_ino == inode_;
}

void HeldFile::recover(const std::string& path) {
  if (is_still_ours()) return;
  HeldFile again(away_from_standard_streams(
                     File(open(path.c_str(), O_RDWR | O_CLOEXEC | O_NONBLOCK | O_NOCTTY))),
                 path_);
  if (again.device_ != device_ || again.inode_ != inode_) return;
  file_.abandon();
  file_ = std::move(again.file_);
}

const char* HeldFile::fault() const {
  if (!is_still_ours()) return "the program closed its descriptor";
  struct stat status {};
  fstat(descriptor(), &status);
  return is_regular_ && status.st_nlink == 0 ? "it was deleted" : nullptr;
}

void HeldFile::close() {
  if (is_still_ours()) {
    file_.close();
  } else {
    file_.abandon();
  }
}

void SpareDescriptor::release_if_needed() {
  if (!open_placeholder()) file_.close();
}

void SpareDescriptor::acquire() {
  if (file_.is_still_ours()) return;
  file_.close();
  file_ = HeldFile(open_placeholder(), "a spare descriptor");
}

ssize_t HeldFile::read_at(uint64_t offset, std::span<char> buffer) const {
  const File reopened = is_still_ours() ? File() : open_for_reading(path_.c_str());
  return pread(reopened ? reopened.descriptor() : descriptor(), buffer.data(), buffer.size(),
               static_cast<off_t>(offset));
}

HeldFile hold_for_reading(const char* path) { return {open_for_reading(path), path}; }

}  // namespace heapbuddy
