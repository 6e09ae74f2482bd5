#include "tests/support/classic_bytes.h"

namespace heapbuddy::test {
namespace {

struct ScriptedGc {
  int64_t number;
  ClassicBytes::Live before;
  std::vector<ClassicBytes::Listed> listed;
  ClassicBytes::Live after;
};

std::vector<ScriptedGc> scripted_gcs(uint32_t node, uint32_t blob) {
  return {{0,
           {2120, 7},
           {{node, {5, 120, 4, 96, 4, 96, 4, 96}}, {blob, {2, 2000, 1, 1000, 1, 1000, 1, 1000}}},
           {1096, 5}},
          {1,
           {1096, 5},
           {{node, {5, 120, 8, 192, 4, 96, 8, 192}}, {blob, {2, 2000, 1, 1000, 0, 0, 0, 0}}},
           {96, 4}},
          {-1, {216, 9}, {{node, {10, 240, 9, 216, 1, 24, 3, 72}}}, {24, 1}}};
}

constexpr int64_t kMicroseconds = 250'000;
constexpr const char* kWrapper = "(wrapper alloc) object:Alloc (intptr)";
constexpr const char* kMain = "App:Main ()";

// Its length takes two bytes.
std::string long_method() { return "App:Load (" + std::string(130, 'x') + ")"; }

}  // namespace

ClassicBytes& ClassicBytes::number(int64_t value, int width) {
  for (int i = 0; i < width; ++i) {
    bytes_ += static_cast<char>(value >> 8 * (is_big_endian_ ? width - 1 - i : i));
  }
  return *this;
}

ClassicBytes& ClassicBytes::raw(const std::string& bytes) {
  bytes_ += bytes;
  return *this;
}

ClassicBytes& ClassicBytes::str(const std::string& text) {
  auto length = static_cast<int64_t>(text.size());
  for (; length >= 128; length /= 128) u8(128 + length % 128);
  return u8(length).raw(text);
}

ClassicBytes& ClassicBytes::stats(const Stats& stats) {
  for (const uint32_t counter : stats) i32(counter);
  return *this;
}

ClassicBytes& ClassicBytes::snapshots(const std::vector<Listed>& listed) {
  i32(static_cast<int64_t>(listed.size()));
  for (const Listed& one : listed) i32(one.context).stats(one.stats);
  return *this;
}

ClassicBytes& ClassicBytes::time(int64_t second, int64_t microseconds) {
  i64(kStart + second);
  return dialect_ == "6u" ? i64(microseconds) : *this;
}

ClassicBytes& ClassicBytes::header(bool clean, const std::array<int64_t, 5>& counts, Live allocated,
                                   bool is_summary) {
  const int summary_version = dialect_ == "6u" ? 3 : 2;
  i32(0x4eabbdd1).i32(is_summary ? summary_version : dialect_[0] - '0');
  str(is_summary ? "heap-buddy summary" : "heap-buddy logfile").u8(clean ? 1 : 0);
  for (const int64_t count : counts) i32(count);
  return i64(allocated.bytes).i32(allocated.objects);
}

ClassicBytes& ClassicBytes::context(uint32_t id, uint32_t type,
                                    const std::vector<uint32_t>& methods) {
  u8(3).i32(id).i32(type).number(static_cast<int64_t>(methods.size()), 2);
  for (const uint32_t method : methods) i32(method).i32(0);
  return *this;
}

ClassicBytes& ClassicBytes::gc(int64_t number, int64_t second, int64_t microseconds, Live before,
                               const std::vector<Listed>& listed, Live after) {
  u8(4).i32(number).time(second, microseconds).i64(before.bytes).i32(before.objects);
  return snapshots(listed).i64(after.bytes).i32(after.objects);
}

ClassicBytes& ClassicBytes::resize_body(int64_t second, int64_t heap_bytes, Live live) {
  i64(kStart + second).i64(heap_bytes).i64(live.bytes);
  return dialect_ == "6" ? i32(live.objects) : *this;
}

std::string classic_log(const std::string& dialect, bool is_big_endian) {
  ClassicBytes log(dialect, is_big_endian);
  log.header(true, {3, 2, 3, 2, 2}, {2240, 12}).resize(0, 4096, {0, 0});
  log.type(0x8049a10, "Node").method(0xb7001000, kWrapper).method(0xb7002000, kMain);
  log.context(0x9000010, 0x8049a10, {0xb7001000, 0xb7002000});
  log.type(0x8049b20, "Blob").method(0xb7003000, long_method());
  log.context(0x9000020, 0x8049b20, {0xb7003000, 0xb7002000});
  int64_t second = 0;
  for (const ScriptedGc& gc : scripted_gcs(0x9000010, 0x9000020)) {
    if (++second == 2) log.resize(second, 8192, {1096, 5});
    log.gc(gc.number, second, kMicroseconds, gc.before, gc.listed, gc.after);
  }
  return log.end().bytes();
}

std::string classic_summary(const std::string& dialect, bool crashed) {
  std::vector<ScriptedGc> gcs = scripted_gcs(0, 1);
  if (crashed) gcs.pop_back();
  const ClassicBytes::Stats node = gcs.back().listed[0].stats;
  const ClassicBytes::Stats blob = gcs[1].listed[1].stats;
  ClassicBytes body(dialect);
  const auto here = [&] { return 60 + 9 * 8 + body.size(); };
  // Returns where a part begins.
  const auto part = [&](auto write) {
    const int64_t start = here();
    write();
    return start;
  };
  const int64_t a = part([&] { body.str("Blob").str("Node"); });
  const std::array methods = {part([&] { body.str(kWrapper); }),
                              part([&] { body.str(long_method()); }),
                              part([&] { body.str(kMain); })};
  const std::array frames = {part([&] { body.i32(2).i32(0).i32(0).i32(2).i32(0); }),
                             part([&] { body.i32(2).i32(1).i32(0).i32(2).i32(0); })};
  std::vector<int64_t> data;
  for (const ScriptedGc& gc : gcs) data.push_back(part([&] { body.snapshots(gc.listed); }));
  const int64_t e = here();
  body.i32(0).resize_body(0, 4096, {0, 0}).i32(1).resize_body(2, 8192, {1096, 5});
  const int64_t f = here();
  for (const int64_t offset : methods) body.i64(offset);
  const int64_t g = here();
  body.i32(1).i32(gcs.back().number).stats(node).i64(frames[0]);
  body.i32(0).i32(1).stats(blob).i64(frames[1]);
  const int64_t h = here();
  int64_t count = 0;
  for (const ScriptedGc& gc : gcs) {
    body.i32(gc.number).time(count + 1, kMicroseconds).i64(gc.before.bytes).i32(gc.before.objects);
    body.i64(gc.after.bytes).i32(gc.after.objects).i64(data[count++]);
  }
  const int64_t i = here();
  body.i32(1).i32(1).stats(blob).i32(1).i32(gcs.back().number).stats(node);

  ClassicBytes file(dialect);
  file.header(true, {count, 2, 3, 2, 2}, {node[1] + blob[1], node[0] + blob[0]}, true);
  for (const int64_t offset : {a, methods[0], frames[0], data[0], e, i, f, g, h}) file.i64(offset);
  return file.raw(body.bytes()).bytes();
}

}  // namespace heapbuddy::test
