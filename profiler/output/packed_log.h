#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>

#include "libheapbuddy/format/packing.h"
#include "profiler/output/log_destination.h"
#include "profiler/output/tagged_log.h"

namespace heapbuddy {

// A version 8 log. Under max-size, a thinned copy is renamed over it from time to time. So its path
// always has one whole log, whenever the process is killed, and a reader keeps the file it opened.
class PackedLog final : public LogDestination {
 public:
  // `max_bytes` is 0 for no limit. Throws an Error if the file could never be replaced.
  PackedLog(HeldFile file, uint64_t max_bytes);

  void write(Bytes records, Header header) override;
  void write_after_failure(Bytes last_records) override {
    file_.write_after_failure(last_records, absolute_path_);
  }
  void close() override;
  const std::string& path() const override { return path_; }

 private:
  // The log and its replacement are on the disk together for a moment, so each may have half.
  uint64_t max_file_bytes() const { return max_bytes_ / 2; }

  void thin(Header header);
  void replace_file(Bytes packed, Header header);
  std::string real_path() const;

  const std::string path_;
  const std::string absolute_path_;
  const uint64_t max_bytes_;
  TaggedLog file_;
  std::unique_ptr<RecordPacker> packer_ = std::make_unique<RecordPacker>();
  ByteBuffer packed_;

  std::optional<TaggedLog> replacement_;
  std::optional<SpareDescriptor> spare_;
  ByteBuffer held_;  // records that the file has no room for
  size_t density_;
  size_t censuses_;              // the most that thinning keeps
  uint64_t appended_bytes_ = 0;  // since the last thinning, before packing
  uint64_t max_appended_bytes_;
  uint64_t next_thinning_ns_ = 0;
};

}  // namespace heapbuddy
