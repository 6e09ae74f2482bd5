#pragma once

#include <cstdint>
#include <memory>
#include <string>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/file.h"
#include "libheapbuddy/read/decompressor.h"

namespace heapbuddy {

// An open file, and the name that it was opened by. Copies share it, so every reading of a log sees
// the same file, even once max-size has put another at its path.
class InputFile {
 public:
  InputFile() = default;
  // Throws an Error if the file cannot be opened.
  InputFile(std::string path);
  InputFile(const char* path) : InputFile(std::string(path)) {}

  const std::string& path() const { return path_; }
  int descriptor() const { return file_->descriptor(); }
  uint64_t size() const;

 private:
  std::string path_;
  std::shared_ptr<const File> file_;
};

// A file read from front to back through a window, so memory does not follow its size. The end is
// never final: a file that is still growing yields more when asked again. A gzip or zstd file
// reads as what it holds, and offsets count those bytes.
class Input {
 public:
  explicit Input(InputFile file);

  // The next `count` bytes, or all that there are for now. Valid until the next call. Memory grows
  // with the bytes that really arrive, so `count` may come from the file.
  Bytes peek(size_t count);
  void skip(size_t count);

  // Going back in a compressed file means expanding it again from its start.
  void seek(uint64_t offset);

  // Forgets what was read ahead, to see the file's bytes as they are now.
  void refresh();

  // The error for a record at offset() that breaks the format.
  Error corrupt_record(const std::string& cause) const;

  const InputFile& file() const { return file_; }
  const std::string& path() const { return file_.path(); }
  uint64_t offset() const { return offset_; }
  double fraction_read() const;
  bool has_writer() const { return heapbuddy::has_writer(file_.descriptor()); }

 private:
  void restart_at(uint64_t offset);
  size_t append_from_file(ByteBuffer& buffer);
  size_t append_expanded(ByteBuffer& buffer);
  uint8_t* make_room(ByteBuffer& buffer) const;

  InputFile file_;
  uint64_t file_bytes_ = 0;
  uint64_t file_position_ = 0;
  uint64_t offset_ = 0;
  ByteBuffer window_;
  size_t window_start_ = 0;

  std::unique_ptr<Decompressor> decompressor_;
  ByteBuffer compressed_;
  Bytes unexpanded_;  // the tail of compressed_
  uint64_t expanded_bytes_ = 0;
};

}  // namespace heapbuddy
