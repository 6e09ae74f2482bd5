// Preloaded into a program, this makes the current folder a disk of DISK_BYTES. With
// DISK_HIDES_SPACE set it does not tell how much is left, as a quota does not.

#include <dirent.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <cstdlib>

namespace {

size_t disk_bytes() {
  const char* const text = std::getenv("DISK_BYTES");
  return text != nullptr ? std::strtoull(text, nullptr, 10) : 0;
}

// Without opendir, whose malloc could deadlock in a pause.
size_t free_bytes() {
  const int folder = open(".", O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  alignas(dirent64) std::array<char, 8192> listing{};
  const ssize_t length = getdents64(folder, listing.data(), listing.size());
  size_t used = 0;
  for (ssize_t place = 0; place < length;) {
    const auto* const entry = reinterpret_cast<const dirent64*>(&listing[place]);
    struct stat status {};
    if (fstatat(folder, entry->d_name, &status, 0) == 0 && S_ISREG(status.st_mode)) {
      used += status.st_size;
    }
    place += entry->d_reclen;
  }
  close(folder);
  return disk_bytes() - std::min(used, disk_bytes());
}

}  // namespace

#pragma GCC visibility push(default)

extern "C" ssize_t write(int descriptor, const void* bytes, size_t count) {
  struct stat status {};
  // The tests catch a program's output in files without a name.
  if (fstat(descriptor, &status) == 0 && S_ISREG(status.st_mode) && status.st_nlink > 0) {
    count = std::min(count, free_bytes());
    if (count == 0) {
      errno = ENOSPC;
      return -1;
    }
  }
  return syscall(SYS_write, descriptor, bytes, count);
}

extern "C" int fstatvfs(int /*descriptor*/, struct statvfs* disk) noexcept {
  if (std::getenv("DISK_HIDES_SPACE") != nullptr) return -1;
  *disk = {};
  disk->f_frsize = 1;
  disk->f_blocks = disk_bytes();
  disk->f_bavail = free_bytes();
  return 0;
}

#pragma GCC visibility pop
