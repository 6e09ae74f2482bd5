#include <fcntl.h>
#include <gtest/gtest.h>

#include <random>

#include "libheapbuddy/format/limits.h"
#include "tests/support/classic_bytes.h"
#include "tests/support/refusal.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

const Words kCompressors = {"gzip", "zstd"};

std::string compressed(const std::string& tool, const std::string& bytes) {
  write_file("plain", bytes);
  const Outcome outcome = run({tool, "-1", "-c", "plain"});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.out;
}

// Larger than what a reader takes in at a time, compressed or not.
std::string long_log() {
  std::mt19937 random(1);
  ScriptedLog log;
  for (int type = 0; type < 40; ++type) {
    std::string name(20'000, ' ');
    for (char& letter : name) letter = static_cast<char>('a' + random() % 26);
    log.allocate(log.context("Node", {name}), 1, 16);
    log.collect();
  }
  log.finish("long.log");
  return read_file("long.log");
}

TEST(RecordedFiles, ThoseOfRelease1StillRead) {
  const std::string log = source_path("tests/data/version7.log");
  const Value summary = json_report({"summary", log});
  EXPECT_TRUE(summary["complete"].truth());
  EXPECT_EQ(summary["allocated_bytes"].count(), 33'016U);
  EXPECT_EQ(summary["gcs"].count(), 8U);
  EXPECT_EQ(summary["collector"].text(), "sgen");

  const Value sites = json_report({"backtraces", log});
  EXPECT_EQ(row_where(sites, "type", "Dropped")["allocated_objects"].count(), 600U);
  const Value kept = row_where(sites, "type", "Kept");
  EXPECT_EQ(kept["live_bytes"].count(), 60U * 24);
  EXPECT_EQ(kept["average_age"].number(), 5.5);
  EXPECT_EQ(kept["frames"].list().at(0)["line"].count(), 16U);
  EXPECT_EQ(json_report({"gcstats", log})["rows"].list().at(0)["kind"].text(), "minor");
  EXPECT_CONTAINS(text_report({"why", log, "Kept"}), "static App.kept");
  expect_refusal({"types", log + ".1.heap"}, "a heap dump, not a log");
}

TEST(RecordedFiles, ThoseWithARevisionAndAVersion2DumpStillRead) {
  const std::string log = source_path("tests/data/version7.1.log");
  EXPECT_EQ(row_where(json_report({"types", log}), "type", "Kept")["live_bytes"].count(), 60U * 24);
  EXPECT_EQ(json_report({"why", log, "Kept"})["objects"].count(), 60U);
}

TEST(RecordedFiles, OneWithResourcesStillReads) {
  const std::string log = source_path("tests/data/version7.native.log");
  EXPECT_EQ(row_where(json_report({"types", log}), "type", "Kept")["live_bytes"].count(), 60U * 24);
  EXPECT_EQ(json_report({"memory", log})["rss_bytes"].count(), 14573568);
  EXPECT_EQ(row_where(json_report({"types", log, "--native"}), "type",
                      "malloc by Mono runtime")["allocated_bytes"]
                .count(),
            2607563);
}

TEST(RecordedFiles, APackedOneAndAThinnedOneStillRead) {
  const Value kept =
      row_where(json_report({"types", source_path("tests/data/version8.log")}), "type", "Kept");
  EXPECT_EQ(kept["live_bytes"].count(), 60U * 24);
  EXPECT_EQ(kept["average_age"].number(), 4.5);

  const std::string log = source_path("tests/data/version8.thinned.log");
  EXPECT_EQ(allocated("Scrap", log), 120'000U);
  const Value pauses = json_report({"gcstats", log});
  EXPECT_EQ(pauses["minor_gcs"].count(), 5880U);
  EXPECT_EQ(pauses["omitted_gcs"].count(), 5628U);
  EXPECT_DOUBLE_EQ(pauses["total"]["pause_ms"].number(), 1324.708288);
  EXPECT_EQ(json_report({"leaks", log})["causes"].list().at(0)["objects"].count(), 6000U);
}

TEST(RecordedFiles, OneWithHolderCensusesStillReads) {
  const Value why = json_report({"why", source_path("tests/data/version8.censuses.log"), "Span"});
  EXPECT_EQ(why["heap_objects"].count(), 27'598U);
  const Value row = why["rows"].list().at(0);
  EXPECT_EQ(row["objects"].count(), 500U);
  EXPECT_EQ(row["path"].text(), "thread stack (conservative) -> (Span.Parent)+");
  EXPECT_EQ(row["frames"].list().at(0)["line"].count(), 70U);
}

TEST(CompressedInput, OpensLikeThePlainFile) {
  for (const std::string& whole : {long_log(), classic_log("6"), classic_summary("6u")}) {
    write_file("out.log", whole);
    const Words types = {"types", "out.log", "--gc", "last"};
    const std::string expected = text_report(types);
    for (const std::string& tool : kCompressors) {
      write_file("out.log", compressed(tool, whole));
      EXPECT_EQ(text_report(types), expected) << tool;
      write_file("out.log",
                 compressed(tool, whole.substr(0, 100)) + compressed(tool, whole.substr(100)));
      EXPECT_EQ(text_report(types), expected) << tool << ", in two parts";
    }
  }
}

TEST(CompressedInput, CutShortIsReadAndDamagedIsRefused) {
  const std::string whole = long_log();
  for (const std::string& tool : kCompressors) {
    std::string bytes = compressed(tool, whole);
    write_file("cut", bytes.substr(0, bytes.size() / 2));
    const Value summary = json_report({"summary", "cut"});
    EXPECT_EQ(summary["state"].text(), "cut short");
    EXPECT_GE(summary["gcs"].count(), 10U);

    // Only the compressor's checksum can tell that a classic log has changed.
    bytes = compressed(tool, classic_log("5"));
    bytes.back() ^= 1;
    write_file("damaged", bytes);
    expect_refusal({"summary", "damaged"}, "damaged: cannot decompress it: " + tool);
  }
}

// The file "hostile" holds `start`, then `count` times `piece`.
void write_hostile(const std::string& start, const std::string& piece = "", size_t count = 0) {
  const File file(creat("hostile", 0600));
  ASSERT_EQ(write_all(file.descriptor(), bytes_of(start)), 0);
  for (; count > 0; --count) ASSERT_EQ(write_all(file.descriptor(), bytes_of(piece)), 0);
}

void expect_refusal_in_256_mb(const std::string& cause) {
  EXPECT_LT(expect_refusal({"summary", "hostile"}, cause).peak_rss_bytes, 256U << 20) << cause;
}

template <class Entry>
std::string record_of(const Entry& entry, size_t count = 1) {
  ByteBuffer bytes;
  {
    RecordWriter record(bytes, Entry::kTag);
    for (; count > 0; --count) record.add(entry);
  }
  return std::string(text_of(bytes.view()));
}

// It promises that every record is whole, and defines one of most things.
std::string version7_start() {
  return std::string(text_of(encode_header({.committed_bytes = UINT64_MAX}))) +
         record_of(TypeDefinition{"T"}) + record_of(MethodDefinition{"M", "A"}) +
         record_of(FrameDefinition{});
}

TEST(HostileInput, Version7PastEachLimitIsRefused) {
  const auto try_too_many = [](const auto& entry, size_t max, const std::string& what) {
    write_hostile(version7_start(), record_of(entry, 10'000), max / 10'000 + 1);
    expect_refusal_in_256_mb("more than " + std::to_string(max) + " " + what);
  };
  try_too_many(TypeDefinition{}, kMaxTypes, "types");
  try_too_many(MethodDefinition{}, kMaxMethods, "methods");
  try_too_many(FileDefinition{}, kMaxFiles, "files");
  try_too_many(FrameDefinition{}, kMaxFrames, "frames");
  try_too_many(StackDefinition{}, kMaxStacks, "stacks");
  try_too_many(ContextDefinition{}, kMaxContexts, "contexts");

  write_hostile(version7_start(), record_of(TypeDefinition{std::string(kMaxStringBytes, 'x')}),
                kMaxNameBytes / kMaxStringBytes);
  expect_refusal_in_256_mb("bytes of names");

  std::string deep = version7_start() + record_of(StackDefinition{});
  for (StackId depth = 0; depth < kMaxStackDepth; ++depth) {
    deep += record_of(StackDefinition{kFirstStack + depth, 0});
  }
  write_hostile(deep);
  expect_refusal_in_256_mb("frames in a backtrace");

  write_hostile(version7_start() + "\x01\xff\xff\xff\xff");
  expect_refusal_in_256_mb("its length is over the limit");
  write_hostile(version7_start() + record_of(TypeTableRow{UINT32_MAX}));
  expect_refusal_in_256_mb("type 4294967295 is not defined");
}

TEST(HostileInput, ClassicSizesAndCountsAreNotTrusted) {
  const auto start = [] {
    return ClassicBytes("5").header(false, {-1, -1, -1, -1, -1}, {-1, -1}).type(1, "T");
  };
  write_hostile(start().u8(1).i32(2).raw("\xff\xff\xff\xff\x07").bytes());
  expect_refusal_in_256_mb("a name's length is over the limit");
  write_hostile(start().u8(4).i32(0).time(0, 0).i64(0).i32(0).i32(INT32_MAX).bytes());
  expect_refusal_in_256_mb("it claims 2147483647 contexts");
  write_hostile(start().u8(3).i32(2).i32(1).raw("\xff\xff").bytes());
  expect_refusal_in_256_mb("it claims -1 frames");
  write_hostile(ClassicBytes().time(0, 0).i32(INT32_MAX).bytes());
  expect_refusal_in_256_mb("it claims 2147483647 types");

  // Each of the summary's five counts, and then each of its offsets that is used.
  for (const size_t offset : {28, 32, 36, 40, 44, 60, 68, 92, 116, 124}) {
    write_hostile(classic_summary("6").replace(offset, 4, "\xff\xff\xff\x7f"));
    expect_refusal_in_256_mb("summary");
  }
}

TEST(HostileInput, DecompressionBombsAreRefused) {
  // Valid records, of the kinds that take the most memory for their size.
  const std::vector<std::pair<std::string, std::string>> starts_and_records = {
      {version7_start(), record_of(Progress{})},
      {version7_start(), record_of(Dump{})},
      {"", ClassicBytes().time(0, 0).i32(0).bytes()}};
  for (const auto& [start, record] : starts_and_records) {
    std::string piece;
    while (piece.size() < (1 << 20)) piece += record;
    write_hostile(compressed("zstd", start), compressed("zstd", piece), 2000);
    expect_refusal_in_256_mb("it expands over 200 times");
  }
  write_file("piece", std::string(4 << 20, '\0'));
  write_hostile(compressed("gzip", version7_start() + std::string("\x7f\0\0\0\4", 5)),
                run({"gzip", "-9", "-c", "piece"}).out, 500);
  expect_refusal_in_256_mb("it expands over 200 times");
}

}  // namespace
}  // namespace heapbuddy::test
