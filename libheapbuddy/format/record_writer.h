#pragma once

#include <cstdint>

#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/header.h"

namespace heapbuddy {

// A record is a tag byte, a 32-bit body length, the body, and a CRC-32 of all three.
constexpr size_t kRecordPrefixBytes = 5;
constexpr size_t kRecordChecksumBytes = 4;

// Frames, as one record, whatever is added during its lifetime. Safe while the world is stopped.
class RecordWriter {
 public:
  template <class TagEnum>
  RecordWriter(ByteBuffer& buffer, TagEnum tag) : buffer_(buffer), start_(buffer.size()) {
    const std::array<uint8_t, kRecordPrefixBytes> prefix{static_cast<uint8_t>(tag)};
    buffer_.append(prefix);
  }
  RecordWriter(const RecordWriter&) = delete;
  RecordWriter& operator=(const RecordWriter&) = delete;

  ~RecordWriter() {
    uint8_t* const end = buffer_.prepare(kRecordChecksumBytes);
    if (buffer_.failed()) return;
    store_little_endian(&buffer_[start_ + 1], static_cast<uint32_t>(body_bytes()));
    store_little_endian(end, checksum(buffer_.view().subspan(start_)));
    buffer_.commit(kRecordChecksumBytes);
  }

  template <class Structure>
  void add(const Structure& structure) {
    Encoder encoder(buffer_);
    Structure::fields(structure, encoder);
  }
  void add_encoded(Bytes entries) { buffer_.append(entries); }

  size_t body_bytes() const { return buffer_.size() - start_ - kRecordPrefixBytes; }

 private:
  ByteBuffer& buffer_;
  size_t start_;
};

template <class Structure>
void write_record(ByteBuffer& buffer, const Structure& structure) {
  RecordWriter(buffer, Structure::kTag).add(structure);
}

// Calls `visit(tag, body)` for whole records that this process framed itself; their checksums are
// not verified.
void for_each_record(Bytes records, const auto& visit) {
  for (Decoder rest(records); !rest.at_end(); rest.take(kRecordChecksumBytes)) {
    const Bytes prefix = rest.take(kRecordPrefixBytes);
    visit(prefix[0], rest.take(load_little_endian<uint32_t>(&prefix[1])));
  }
}

// Collects entries of one tag, to be written many to a record. Safe while the world is stopped.
template <class Entry>
class EntryBatch {
 public:
  void add(const Entry& entry) {
    Encoder encoder(entries_);
    Entry::fields(entry, encoder);
    if (entries_.size() >= kBytesPerRecord) seal(sealed_);
  }

  void move_to(ByteBuffer& buffer) {
    buffer.append(sealed_.view());
    sealed_.clear();
    sealed_.release_spare();
    seal(buffer);
  }

  size_t size_bytes() const { return entries_.size() + sealed_.size(); }
  bool failed() const { return entries_.failed() || sealed_.failed(); }

 private:
  static constexpr size_t kBytesPerRecord = size_t{256} << 10;

  void seal(ByteBuffer& buffer) {
    if (entries_.empty()) return;
    RecordWriter(buffer, Entry::kTag).add_encoded(entries_.view());
    entries_.clear();
  }

  ByteBuffer entries_;
  ByteBuffer sealed_;
};

}  // namespace heapbuddy
