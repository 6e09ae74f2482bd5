#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <utility>

#include "libheapbuddy/base/mapped_vector.h"

namespace heapbuddy {

// Owns a file descriptor.
class File {
 public:
  File() = default;
  explicit File(int descriptor) : descriptor_(descriptor) {}
  File(File&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  File& operator=(File&& other) noexcept {
    std::swap(descriptor_, other.descriptor_);
    return *this;
  }
  ~File() { close(); }

  void close();
  void abandon() { descriptor_ = -1; }  // without closing it
  int descriptor() const { return descriptor_; }
  explicit operator bool() const { return descriptor_ >= 0; }

 private:
  int descriptor_ = -1;
};

// The same file under a descriptor above 2. A program that runs with a standard stream closed would
// otherwise print into whatever the module opens next.
File away_from_standard_streams(File file);

// Writes all of `bytes`, at `offset` if one is given, and returns 0 or an errno value. A closed
// pipe or a file-size limit is an error here, never a signal that would kill the profiled program.
// Safe while the world is stopped.
int write_all(int descriptor, Bytes bytes, std::optional<uint64_t> offset = std::nullopt);

// Of the file system that holds a file. Safe while the world is stopped.
struct DiskSpace {
  uint64_t total_bytes = 0;  // 0 if the file system does not tell
  uint64_t free_bytes = 0;

  bool has_room(uint64_t bytes) const { return total_bytes == 0 || free_bytes >= bytes; }
};
DiskSpace disk_space_of(int descriptor);

inline Bytes bytes_of(std::string_view text) {
  return {reinterpret_cast<const uint8_t*>(text.data()), text.size()};
}

inline std::string_view text_of(Bytes bytes) {
  return {reinterpret_cast<const char*>(bytes.data()), bytes.size()};
}

// A recording process holds this lock on its log, and the kernel drops it however the process
// ends. False only if another process has it: a file system without locks does not stop us.
bool take_writer_lock(int descriptor);
bool has_writer(int descriptor);

}  // namespace heapbuddy
