#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <string_view>
#include <unordered_map>

#include "libheapbuddy/base/output.h"

// The framing of JAVA PROFILE 1.0.2, with 8-byte ids: records, strings and heap segments.
namespace heapbuddy::hprof {

enum RecordTag : uint8_t {
  kString = 0x01,
  kLoadClass = 0x02,
  kFrame = 0x04,
  kTrace = 0x05,
  kSegment = 0x1c,
  kDumpEnd = 0x2c,
};

enum HeapTag : uint8_t {
  kGlobalRoot = 0x01,
  kNativeStackRoot = 0x04,
  kStickyClassRoot = 0x05,
  kClassDump = 0x20,
  kInstance = 0x21,
  kObjectArray = 0x22,
  kPrimitiveArray = 0x23,
  kUnknownRoot = 0xff,
};

// Big-endian numbers, one after another.
class Fields {
 public:
  Fields& number(uint64_t value, size_t bytes) {
    std::array<char, 8> spelled{};
    for (size_t i = 0; i < bytes; ++i) spelled[i] = static_cast<char>(value >> 8 * (bytes - 1 - i));
    return text({spelled.data(), bytes});
  }
  Fields& u1(uint64_t value) { return number(value, 1); }
  Fields& u2(uint64_t value) { return number(value, 2); }
  Fields& u4(uint64_t value) { return number(value, 4); }
  Fields& id(uint64_t value) { return number(value, 8); }
  Fields& text(std::string_view more) {
    bytes_ += more;
    return *this;
  }
  Fields& record(RecordTag tag, const Fields& body) {
    return record_head(tag, body.bytes().size()).text(body.bytes());
  }
  Fields& record_head(RecordTag tag, uint64_t body_bytes) { return u1(tag).u4(0).u4(body_bytes); }

  std::string_view bytes() const { return bytes_; }
  void clear() { bytes_.clear(); }

 private:
  std::string bytes_;
};

class Stream {
 public:
  Stream(Output& output, uint64_t unix_ms);

  // Writes the string if it is new, so a record that names it must come after this call.
  uint64_t string_id(const std::string& text);
  void write_records(const Fields& records) { output_.write(records.bytes()); }

  // Where the next entry of the heap goes.
  Fields& next_entry();

  // `start` is the entry up to its length. A large array has a segment to itself, which is written
  // out as it is made.
  template <class ElementAt>
  void write_array(const Fields& start, const Fields& type, uint64_t length, size_t bytes_each,
                   ElementAt element_at) {
    if (length > kMaxArrayBytes / bytes_each) {
      length = kMaxArrayBytes / bytes_each;
      ++shortened_arrays_;
    }
    const bool is_large = length * bytes_each >= kSegmentBytes;
    if (is_large) end_segment();
    next_entry().text(start.bytes()).u4(length).text(type.bytes());
    if (is_large) {
      write_records(Fields().record_head(kSegment, segment_.bytes().size() + length * bytes_each));
    }
    for (uint64_t i = 0; i < length; ++i) {
      segment_.number(element_at(i), bytes_each);
      if (is_large && (i + 1 == length || segment_.bytes().size() >= kSegmentBytes)) {
        output_.write(segment_.bytes());
        segment_.clear();
      }
    }
  }

  void finish();

  uint64_t shortened_arrays() const { return shortened_arrays_; }

 private:
  static constexpr size_t kSegmentBytes = size_t{1} << 20;
  // A record's length has 32 bits, which some readers take as signed.
  static constexpr uint64_t kMaxArrayBytes = INT32_MAX - 1024;

  void end_segment();

  Output& output_;
  std::unordered_map<std::string, uint64_t> strings_;
  Fields segment_;
  uint64_t shortened_arrays_ = 0;
};

}  // namespace heapbuddy::hprof
