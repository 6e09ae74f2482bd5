#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "profiler/output/log_destination.h"

namespace heapbuddy {

// A file of version 7 or 8: a header, and framed records, which are appended as they are.
class TaggedLog final : public LogDestination {
 public:
  TaggedLog(HeldFile file, uint32_t version) : file_(std::move(file)), version_(version) {}

  void write(Bytes records, Header header) override;
  void write_after_failure(Bytes last_records) override;
  void close() override { file_.close(); }
  const std::string& path() const override { return file_.path(); }

  const HeldFile& file() const { return file_; }
  uint64_t size() const { return size_; }

  // All that was written after the header. Throws an Error if the file no longer has just that.
  ByteBuffer read_records() const;

 private:
  void begin(Header header, Bytes first_records);
  bool has_start() const;
  void append(Bytes bytes);

  HeldFile file_;
  uint32_t version_;
  uint64_t size_ = 0;
  uint32_t checksum_ = 0;  // of all records
  ByteBuffer start_;       // the first header, and the Process record
  Header written_;
};

}  // namespace heapbuddy
