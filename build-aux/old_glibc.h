// What Linux has and the headers of glibc 2.17 do not name. The portable build includes this in
// every file. An older kernel refuses these calls, as it does in any other build.
#pragma once

#include <fcntl.h>
#include <linux/stat.h>
#include <sys/syscall.h>
#include <unistd.h>

#define F_OFD_GETLK 36
#define F_OFD_SETLK 37
#define RENAME_NOREPLACE 1
#define SYS_pidfd_open __NR_pidfd_open

inline int renameat2(int from_folder, const char* from, int to_folder, const char* to,
                     unsigned flags) {
  return static_cast<int>(syscall(__NR_renameat2, from_folder, from, to_folder, to, flags));
}

inline int statx(int folder, const char* path, int flags, unsigned mask, struct statx* status) {
  return static_cast<int>(syscall(__NR_statx, folder, path, flags, mask, status));
}
