// Preloaded into a program, this makes the disk fill up once any file reaches 64 kB.

#include <sys/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

extern "C" [[gnu::visibility("default")]] ssize_t write(int descriptor, const void* bytes,
                                                        size_t count) {
  constexpr off_t kCapacity = 65536;
  struct stat status {};
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode)) {
    if (status.st_size >= kCapacity) {
      errno = ENOSPC;
      return -1;
    }
    count = std::min<size_t>(count, kCapacity - status.st_size);
  }
  return syscall(SYS_write, descriptor, bytes, count);
}
