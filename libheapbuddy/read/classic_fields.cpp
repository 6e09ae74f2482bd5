#include "libheapbuddy/read/classic_fields.h"

#include <fmt/core.h>

namespace heapbuddy::classic {

std::optional<FileHeader> peek_header(Input& input) {
  constexpr std::string_view kSummaryLabel = "heap-buddy summary";
  const Bytes start = input.peek(kIdentityBytes);
  if (start.size() < kIdentityBytes) return std::nullopt;
  FileHeader header;
  header.is_big_endian = load_little_endian<uint32_t>(start.data()) != kMagic;
  FieldReader fields(input, header.is_big_endian);
  if (fields.number<uint32_t>() != kMagic) return std::nullopt;
  header.version = fields.number<uint32_t>();
  if (fields.number<uint8_t>() != kLogLabel.size()) return std::nullopt;
  const std::string_view label = text_of(fields.take(kLogLabel.size()));
  header.is_summary = label == kSummaryLabel;
  if (!header.is_summary && label != kLogLabel) return std::nullopt;
  header.clean_exit = fields.number<uint8_t>() == 1;
  try {
    Totals::fields(header.totals, [&]<class T>(T& figure) { figure = fields.number<T>(); });
  } catch (const EndOfInput&) {
    throw Error(input.path() + ": the file ends inside its header");
  }
  return header;
}

Bytes FieldReader::take(size_t count) {
  const Bytes ahead = input_.peek(used_ + count);
  if (ahead.size() < used_ + count) throw EndOfInput{};
  used_ += count;
  return ahead.last(count);
}

uint32_t FieldReader::count(const char* what, uint64_t max) {
  const auto value = number<int32_t>();
  if (value < 0 || static_cast<uint64_t>(value) > max) {
    throw FormatError(fmt::format("it claims {} {}, of at most {}", value, what, max));
  }
  return value;
}

uint64_t FieldReader::size() {
  const auto value = number<int64_t>();
  if (value < 0) throw FormatError("a size is negative");
  return value;
}

std::string FieldReader::text() {
  size_t length = 0;
  for (unsigned shift = 0; shift < 28; shift += 7) {
    const auto byte = number<uint8_t>();
    length |= size_t{byte & 0x7fU} << shift;
    if (length > kMaxStringBytes) break;
    if (byte < 0x80) return std::string(text_of(take(length)));
  }
  throw FormatError("a name's length is over the limit");
}

uint64_t FieldReader::unix_us(bool has_microseconds) {
  const auto seconds = number<uint64_t>();
  const uint64_t microseconds = has_microseconds ? number<uint64_t>() : 0;
  if (seconds > UINT32_MAX || microseconds >= kMicrosecondsPerSecond) {
    throw FormatError("a time is out of range");
  }
  return seconds * kMicrosecondsPerSecond + microseconds;
}

LiveSet FieldReader::live_set(bool has_objects) {
  return {size(), has_objects ? number<uint32_t>() : 0};
}

ResizeRecord FieldReader::resize(const Dialect& dialect) {
  return {unix_us(false), size(), live_set(dialect.has_resize_objects)};
}

std::vector<ContextCounters> FieldReader::entries(size_t context_count) {
  std::vector<ContextCounters> listed;
  for (uint32_t left = count("contexts", context_count); left > 0; --left) {
    ContextCounters& entry = listed.emplace_back(ContextCounters{number<uint32_t>()});
    for (uint32_t& counter : entry.counters) counter = number<uint32_t>();
  }
  return listed;
}

std::vector<uint32_t> FieldReader::frames(int32_t count) {
  if (count < 0 || count > INT16_MAX) throw FormatError(fmt::format("it claims {} frames", count));
  std::vector<uint32_t> methods;
  for (; count > 0; --count) {
    methods.push_back(number<uint32_t>());
    take(sizeof(uint32_t));  // an IL offset that was never filled in
  }
  return methods;
}

}  // namespace heapbuddy::classic
