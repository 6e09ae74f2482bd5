#include "libheapbuddy/base/file.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/statvfs.h>
#include <unistd.h>

#include <cerrno>
#include <csignal>
#include <ctime>

namespace heapbuddy {
namespace {

int write_until_error(int descriptor, Bytes bytes, std::optional<uint64_t> offset) {
  while (!bytes.empty()) {
    const ssize_t written =
        offset ? pwrite(descriptor, bytes.data(), bytes.size(), static_cast<off_t>(*offset))
               : write(descriptor, bytes.data(), bytes.size());
    if (written >= 0) {
      bytes = bytes.subspan(written);
      if (offset) *offset += written;
    } else if (errno == EAGAIN) {
      pollfd writable{descriptor, POLLOUT, 0};
      poll(&writable, 1, -1);
    } else if (errno != EINTR) {
      return errno;
    }
  }
  return 0;
}

struct flock whole_file_lock() {
  struct flock lock {};
  lock.l_type = F_WRLCK;
  lock.l_whence = SEEK_SET;
  return lock;
}

}  // namespace

void File::close() {
  if (descriptor_ >= 0) ::close(std::exchange(descriptor_, -1));
}

File away_from_standard_streams(File file) {
  if (!file || file.descriptor() > STDERR_FILENO) return file;
  return File(fcntl(file.descriptor(), F_DUPFD_CLOEXEC, STDERR_FILENO + 1));
}

int write_all(int descriptor, Bytes bytes, std::optional<uint64_t> offset) {
  sigset_t write_signals;
  sigset_t previous;
  sigemptyset(&write_signals);
  sigaddset(&write_signals, SIGPIPE);
  sigaddset(&write_signals, SIGXFSZ);
  pthread_sigmask(SIG_BLOCK, &write_signals, &previous);

  const int error = write_until_error(descriptor, bytes, offset);
  if (error == EPIPE || error == EFBIG) {
    // The signal is pending on this thread; take it before unblocking.
    const timespec no_wait{};
    sigtimedwait(&write_signals, nullptr, &no_wait);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
  return error;
}

DiskSpace disk_space_of(int descriptor) {
  struct statvfs disk {};
  if (fstatvfs(descriptor, &disk) != 0) return {};
  const uint64_t block_bytes = disk.f_frsize;
  return {disk.f_blocks * block_bytes, disk.f_bavail * block_bytes};
}

bool take_writer_lock(int descriptor) {
  struct flock lock = whole_file_lock();
  return fcntl(descriptor, F_OFD_SETLK, &lock) == 0 || (errno != EAGAIN && errno != EACCES);
}

bool has_writer(int descriptor) {
  struct flock lock = whole_file_lock();
  return fcntl(descriptor, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK;
}

}  // namespace heapbuddy
