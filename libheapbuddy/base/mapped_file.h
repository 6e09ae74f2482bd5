#pragma once

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include <memory>
#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// The contents of a file, which its copies share. They are empty unless it is a readable regular
// file.
class MappedFile {
 public:
  explicit MappedFile(const std::string& path) {
    // Merely opening a device or a named pipe can have an effect.
    struct stat status {};
    if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return;
    const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
    if (fstat(file.descriptor(), &status) != 0) return;
    const size_t size = status.st_size;
    void* const start = mmap(nullptr, size, PROT_READ, MAP_PRIVATE, file.descriptor(), 0);
    if (start == MAP_FAILED) return;
    mapping_ = {start, [size](void* mapped) { munmap(mapped, size); }};
    bytes_ = {static_cast<const uint8_t*>(start), size};
  }

  Bytes bytes() const { return bytes_; }

 private:
  std::shared_ptr<void> mapping_;
  Bytes bytes_;
};

}  // namespace heapbuddy
