#pragma once

#include <array>
#include <concepts>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/mapped_vector.h"
#include "libheapbuddy/format/appended_field.h"

// How values become bytes. A structure lists its fields once, in a static
// `fields(self, visit)` that calls `visit("name", self.member)` for each; the Encoder, the Decoder
// and the `records` command all go through that.
namespace heapbuddy {

constexpr size_t kMaxVarintBytes = 10;
constexpr size_t kMaxStringBytes = size_t{64} << 10;
constexpr size_t kMaxListLength = 512;

template <std::unsigned_integral T>
void store_little_endian(uint8_t* place, T value) {
  for (size_t i = 0; i < sizeof(T); ++i) place[i] = static_cast<uint8_t>(value >> (8 * i));
}

template <std::unsigned_integral T>
T load_little_endian(const uint8_t* place) {
  T value = 0;
  for (size_t i = 0; i < sizeof(T); ++i) value |= static_cast<T>(T{place[i]} << (8 * i));
  return value;
}

// Unsigned LEB128. Returns the end of what it wrote.
inline uint8_t* store_varint(uint8_t* place, uint64_t value) {
  for (; value >= 0x80; value >>= 7) *place++ = static_cast<uint8_t>(value | 0x80);
  *place++ = static_cast<uint8_t>(value);
  return place;
}

// Makes small negative numbers (in two's complement) small too.
constexpr uint64_t zigzag(uint64_t value) { return (value << 1) ^ -(value >> 63); }
constexpr uint64_t unzigzag(uint64_t value) { return (value >> 1) ^ -(value & 1); }

// Enumerations in records end with kLast, so that a decoder can refuse other values.
template <class T>
concept BoundedEnum = std::is_enum_v<T> && requires {
  T::kLast;
};

struct Counters;

// Safe while the world is stopped.
class Encoder {
 public:
  explicit Encoder(ByteBuffer& buffer) : buffer_(buffer) {}

  void operator()(const char* /*name*/, const auto& value) { put(value); }

  void put(uint64_t value) {
    if (uint8_t* place = buffer_.prepare(kMaxVarintBytes)) {
      buffer_.commit(store_varint(place, value) - place);
    }
  }
  void put(BoundedEnum auto value) { put(static_cast<uint64_t>(value)); }
  void put(const std::optional<uint64_t>& value) { put(value ? *value + 1 : 0); }
  void put(std::string_view text) {
    const Bytes kept = bytes_of(text.substr(0, kMaxStringBytes));
    put(kept.size());
    buffer_.append(kept);
  }
  void put(const std::vector<uint64_t>& numbers) {
    put(numbers.size());
    for (const uint64_t number : numbers) put(number);
  }
  void put(const Counters& difference);

 private:
  ByteBuffer& buffer_;
};

// Bytes that break the format. A reader adds the file's name and the offset.
class FormatError : public Error {
 public:
  using Error::Error;
};

// Throws FormatError rather than read past its bytes or return a value out of range.
class Decoder {
 public:
  explicit Decoder(Bytes bytes) : next_(bytes.data()), end_(bytes.data() + bytes.size()) {}

  void operator()(const char* /*name*/, auto& value) { get(value); }

  bool at_end() const { return next_ == end_; }
  size_t remaining() const { return end_ - next_; }

  uint64_t varint() {
    if (next_ != end_ && *next_ < 0x80) [[likely]] {
      return *next_++;
    }
    return long_varint();
  }

  Bytes take(uint64_t count) {
    if (count > remaining()) throw FormatError("a field runs past the end of its record");
    next_ += count;
    return {next_ - count, count};
  }

  template <std::unsigned_integral T>
  void get(T& value) {
    value = static_cast<T>(varint_up_to(std::numeric_limits<T>::max()));
  }
  template <BoundedEnum T>
  void get(T& value) {
    value = static_cast<T>(varint_up_to(static_cast<uint64_t>(T::kLast)));
  }
  void get(std::optional<uint64_t>& value) {
    const uint64_t stored = varint();
    value = stored == 0 ? std::nullopt : std::optional(stored - 1);
  }
  void get(AppendedField& value) {
    value.reset();
    if (!at_end()) get(static_cast<std::optional<uint64_t>&>(value));
  }
  void get(std::string& text) { text = text_of(take(varint_up_to(kMaxStringBytes))); }
  // It points into the bytes.
  void get(std::string_view& text) { text = text_of(take(varint_up_to(kMaxStringBytes))); }
  void get(std::vector<uint64_t>& numbers) {
    numbers.resize(varint_up_to(kMaxListLength));
    for (uint64_t& number : numbers) number = varint();
  }
  void get(Counters& difference);

  template <class Structure>
  Structure read() {
    Structure structure{};
    Structure::fields(structure, *this);
    return structure;
  }

 private:
  uint64_t long_varint();
  uint64_t varint_up_to(uint64_t max) {
    const uint64_t value = varint();
    if (value > max) throw FormatError("a number is out of range");
    return value;
  }

  const uint8_t* next_;
  const uint8_t* end_;
};

}  // namespace heapbuddy
