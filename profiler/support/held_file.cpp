#include "profiler/support/held_file.h"

#include <sys/socket.h>
#include <sys/stat.h>

namespace heapbuddy {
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

}  // namespace heapbuddy
