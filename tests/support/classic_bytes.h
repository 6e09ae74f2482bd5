#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

// Classic files put together field by field, with nothing shared with the product's code.
namespace heapbuddy::test {

class ClassicBytes {
 public:
  using Stats = std::array<uint32_t, 8>;
  struct Listed {
    uint32_t context;
    Stats stats;
  };
  struct Live {
    int64_t bytes;
    int64_t objects;
  };

  static constexpr int64_t kStart = 1'700'000'000;

  // "5", "6" or "6u".
  explicit ClassicBytes(std::string dialect = "6u", bool is_big_endian = false)
      : dialect_(std::move(dialect)), is_big_endian_(is_big_endian) {}

  const std::string& bytes() const { return bytes_; }
  int64_t size() const { return static_cast<int64_t>(bytes_.size()); }

  ClassicBytes& u8(int64_t value) { return number(value, 1); }
  ClassicBytes& i32(int64_t value) { return number(value, 4); }
  ClassicBytes& i64(int64_t value) { return number(value, 8); }
  ClassicBytes& raw(const std::string& bytes);
  ClassicBytes& str(const std::string& text);
  ClassicBytes& stats(const Stats& stats);
  ClassicBytes& snapshots(const std::vector<Listed>& listed);
  ClassicBytes& time(int64_t second, int64_t microseconds);

  // The counts are of collections, types, methods, contexts and resizes.
  ClassicBytes& header(bool clean, const std::array<int64_t, 5>& counts, Live allocated,
                       bool is_summary = false);
  ClassicBytes& type(uint32_t id, const std::string& name) { return u8(1).i32(id).str(name); }
  ClassicBytes& method(uint32_t id, const std::string& name) { return u8(2).i32(id).str(name); }
  ClassicBytes& context(uint32_t id, uint32_t type, const std::vector<uint32_t>& methods);
  ClassicBytes& gc(int64_t number, int64_t second, int64_t microseconds, Live before,
                   const std::vector<Listed>& listed, Live after);
  ClassicBytes& resize_body(int64_t second, int64_t heap_bytes, Live live);
  ClassicBytes& resize(int64_t second, int64_t heap_bytes, Live live) {
    return u8(5).resize_body(second, heap_bytes, live);
  }
  ClassicBytes& end() { return u8(0xff); }

 private:
  ClassicBytes& number(int64_t value, int width);

  std::string dialect_;
  bool is_big_endian_;
  std::string bytes_;
};

// One small run. Node: 10 objects of 24 bytes, of which 4 survive two collections and 5 come after
// them. Blob: 2 of 1,000 bytes, of which one survives one. The final collection marks at random.
std::string classic_log(const std::string& dialect, bool is_big_endian = false);
std::string classic_summary(const std::string& dialect, bool crashed = false);

}  // namespace heapbuddy::test
