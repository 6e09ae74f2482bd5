#include "profiler/output/write_checks.h"

#include <sys/stat.h>

#include <cerrno>

#include "profiler/output/log_file.h"

namespace heapbuddy {

uint64_t size_of(const HeldFile& file) {
  struct stat status {};
  fstat(file.descriptor(), &status);
  return status.st_size;
}

Error truncation_of(const HeldFile& file) {
  return Error(file.path() +
               " was truncated by another program, as logrotate's copytruncate does (the copy that "
               "it made can be read; exclude this log from rotation)");
}

void require_writable(const HeldFile& file, uint64_t size, uint64_t more_bytes) {
  if (const char* fault = file.fault()) throw Error("cannot write " + file.path() + ": " + fault);
  if (file.is_regular() && size_of(file) < size) throw truncation_of(file);
  if (more_bytes != 0 && !leaves_room_on_disk(file.descriptor(), more_bytes)) {
    throw SystemError("cannot write " + file.path(), ENOSPC);
  }
}

void require_written(const HeldFile& file, int error) {
  if (error != 0) throw SystemError("cannot write " + file.path(), error);
}

}  // namespace heapbuddy
