#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// A file read once from front to back through a window, so memory does not follow its size. The
// end is never final: a file that is still growing yields more when asked again.
class Input {
 public:
  // Throws an Error if the file cannot be opened.
  explicit Input(std::string path);

  // The next `count` bytes, or all that there are for now. Valid until the next call. Memory grows
  // with the bytes that really arrive, so `count` may come from the file.
  Bytes peek(size_t count);
  void skip(size_t count);

  // Forgets what was read ahead, to see the file's bytes as they are now.
  void refresh();

  const std::string& path() const { return path_; }
  uint64_t offset() const { return offset_; }
  double fraction_read() const;
  bool has_writer() const { return heapbuddy::has_writer(file_.descriptor()); }

 private:
  size_t read_some(uint8_t* place, size_t count);

  std::string path_;
  File file_;
  uint64_t file_bytes_ = 0;
  uint64_t offset_ = 0;
  ByteBuffer window_;
  size_t window_start_ = 0;
};

}  // namespace heapbuddy
