#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "libheapbuddy/format/header.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

// The file beneath a PackedLog: a header, and framed records, which are appended as they are.
class TaggedLog {
 public:
  explicit TaggedLog(HeldFile file) : file_(std::move(file)) {}

  // These do what LogDestination's functions of the same names promise.
  void write(Bytes records, Header header);
  void write_after_failure(Bytes last_records, const std::string& absolute_path);
  void close() { file_.close(); }
  const std::string& path() const { return file_.path(); }

  const HeldFile& file() const { return file_; }
  uint64_t size() const { return size_; }

  // All that was written after the header. Throws an Error if the file no longer has just that.
  ByteBuffer read_records() const;

 private:
  void begin(Header header, Bytes first_records);
  bool has_start() const;
  void append(Bytes bytes);

  HeldFile file_;
  uint64_t size_ = 0;
  uint32_t checksum_ = 0;  // of all records
  ByteBuffer start_;       // the first header, and the Process record
  Header written_;
};

}  // namespace heapbuddy
