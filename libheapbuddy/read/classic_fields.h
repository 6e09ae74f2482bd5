#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/format/classic_format.h"
#include "libheapbuddy/format/counters.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/header.h"
#include "libheapbuddy/read/input.h"

// The pieces that classic logs, summaries and type tables are made of.
namespace heapbuddy::classic {

// One context's eight counters, which wrap at 32 bits, in the order of Counters::members().
struct ContextCounters {
  uint32_t context = 0;
  std::array<uint32_t, Counters::members().size()> counters{};
};

struct LiveSet {
  uint64_t bytes = 0;
  uint32_t objects = 0;
};

struct CollectionRecord {
  int32_t number = 0;
  uint64_t unix_us = 0;
  LiveSet before;
  std::vector<ContextCounters> entries;
  LiveSet after;
};

struct ResizeRecord {
  uint64_t unix_us = 0;
  uint64_t heap_bytes = 0;
  LiveSet live;
};

// The two things in which the dialects differ.
struct Dialect {
  const char* name;
  bool has_microseconds;
  bool has_resize_objects;
};

constexpr Dialect kDialect5 = {"5", false, false};
constexpr Dialect kDialect6 = {"6", false, true};
constexpr Dialect kDialect6u = {"6u", true, false};

struct FileHeader {
  uint32_t version = 0;
  bool is_summary = false;
  bool is_big_endian = false;  // release 0.1 wrote in its host's order
  bool clean_exit = false;
  Totals totals;
};

// Nothing unless the input is at a log's or a summary's header, of whichever version.
std::optional<FileHeader> peek_header(Input& input);

// The input ends before the field does.
struct EndOfInput {};

// Reads ahead of the input's offset, which moves only on commit(): nothing says how long a record
// is, and one that proves torn must be left as it was. Throws EndOfInput or FormatError.
class FieldReader {
 public:
  explicit FieldReader(Input& input, bool is_big_endian = false)
      : input_(input), is_big_endian_(is_big_endian) {}

  template <std::integral T>
  T number() {
    std::array<uint8_t, sizeof(T)> bytes{};
    std::ranges::copy(take(sizeof(T)), bytes.begin());
    if (is_big_endian_) std::ranges::reverse(bytes);
    return static_cast<T>(load_little_endian<std::make_unsigned_t<T>>(bytes.data()));
  }

  uint32_t count(const char* what, uint64_t max);
  uint64_t size();
  std::string text();
  uint64_t unix_us(bool has_microseconds);
  LiveSet live_set(bool has_objects = true);
  ResizeRecord resize(const Dialect& dialect);
  // A count, then that many. Each context is listed at most once.
  std::vector<ContextCounters> entries(size_t context_count);
  // The methods of that many frames, innermost first.
  std::vector<uint32_t> frames(int32_t count);

  Bytes take(size_t count);
  bool at_end() { return input_.peek(used_ + 1).size() == used_; }
  void commit() { input_.skip(std::exchange(used_, 0)); }

 private:
  Input& input_;
  bool is_big_endian_;
  size_t used_ = 0;
};

}  // namespace heapbuddy::classic
