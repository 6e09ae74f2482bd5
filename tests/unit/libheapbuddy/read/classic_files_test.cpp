#include <fcntl.h>
#include <gtest/gtest.h>

#include <array>
#include <memory>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/run/graph_points.h"
#include "libheapbuddy/format/version6_writer.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/report/run/allocations.h"
#include "libheapbuddy/report/run/gcstats.h"
#include "libheapbuddy/report/run/graph.h"
#include "libheapbuddy/report/run/history.h"
#include "libheapbuddy/report/run/summary.h"
#include "tests/support/classic_bytes.h"
#include "tests/support/files.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

constexpr int64_t kGiB = int64_t{1} << 30;
constexpr std::array<int64_t, 5> kNoCounts = {-1, -1, -1, -1, -1};

Profile profile_of(const std::string& bytes, Moment moment = {}) {
  write_file("classic", bytes);
  return load_profile("classic", moment);
}

std::string refusal_of(const std::string& bytes) {
  try {
    profile_of(bytes);
  } catch (const Error& error) {
    return error.what();
  }
  return "it was read";
}

std::string notices_of(const Profile& profile) {
  std::string texts;
  for (const Notice& notice : profile.notices) texts += notice.text;
  return texts;
}

// A log that crashed before its first refresh, with one context whose id is 3.
ClassicBytes log_of_one_context() {
  ClassicBytes log;
  log.header(false, kNoCounts, {-1, -1}).type(1, "Blob").context(3, 1, {});
  return log;
}

void expect_the_small_run(const Profile& profile, const std::string& dialect) {
  const Value summary = summary_report(profile).fields;
  EXPECT_TRUE(summary["complete"].truth());
  EXPECT_EQ(summary["allocated_objects"].count(), 12U);
  EXPECT_EQ(summary["allocated_bytes"].count(), 2240U);
  EXPECT_EQ(summary["live_bytes"].count(), 216U) << "the final collection frees nothing";
  EXPECT_EQ(summary["gcs"].count(), 3U);
  EXPECT_EQ(summary["heap_bytes"].count(), 8192U);
  EXPECT_EQ(summary["duration_ms"].number(), dialect == "6u" ? 3250 : 3000);
  EXPECT_TRUE(summary["rss_bytes"].is_null());
  EXPECT_EQ(notices_of(profile), "");

  const Table sites = *backtraces_report(profile, {}, {}).table;
  ASSERT_EQ(sites.size, 2U);
  const Value blob = sites.row(0);
  EXPECT_EQ(blob["type"].text(), "Blob");
  EXPECT_EQ(blob["average_age"].number(), 0.5);
  EXPECT_EQ(blob["live_objects"].count(), 0U);
  EXPECT_EQ(blob["frames"].list().at(0)["method"].text().size(), 141U);
  const Value node = sites.row(1);
  EXPECT_EQ(node["allocated_age"].count(), 9U);
  EXPECT_EQ(node["live_objects"].count(), 9U);
  EXPECT_EQ(node["frames"].list().at(0)["method"].text(), "App:Main ()");

  const Table history = *history_report(profile, SIZE_MAX).table;
  std::string events;
  for (size_t i = 0; i < history.size; ++i) events += history.row(i)["label"].text() + ",";
  ASSERT_EQ(events, "Init,GC 0,Resize,GC 1,Exit,");
  EXPECT_EQ(history.row(1)["freed_bytes"].count(), 1024U);
  EXPECT_EQ(history.row(2)["live_objects"].is_null(), dialect != "6");
}

TEST(ClassicReader, EveryDialectAndSummaryTellsTheSameRun) {
  for (const std::string dialect : {"5", "6", "6u"}) {
    SCOPED_TRACE(dialect);
    const Profile profile = profile_of(classic_log(dialect));
    EXPECT_EQ(profile.format.description, "version " + dialect + " log");
    expect_the_small_run(profile, dialect);
    expect_the_small_run(profile_of(classic_summary(dialect)), dialect);
  }
  expect_the_small_run(profile_of(classic_log("5", true)), "5");
}

// The heap is full at the second collection, so its size cannot be told from the room left in it.
TEST(ClassicReader, EveryReportKnowsTheHeapFromTheFirstResizeOn) {
  ClassicBytes log = log_of_one_context();
  log.gc(0, 0, 0, {64, 1}, {{3, {1, 64, 1, 64, 1, 64, 1, 64}}}, {64, 1});
  EXPECT_TRUE(Value(summary_report(profile_of(log.bytes())).fields)["heap_bytes"].is_null());
  log.resize(1, 64, {64, 1});
  log.gc(1, 2, 0, {64, 1}, {{3, {1, 64, 2, 128, 1, 64, 2, 128}}}, {64, 1});
  const Profile profile = profile_of(log.bytes());
  EXPECT_EQ(Value(summary_report(profile).fields)["heap_bytes"].count(), 64U);
  for (const Report& report : {history_report(profile, SIZE_MAX), gcstats_report(profile),
                               graph_report(profile, graph_points_of(profile))}) {
    std::string sizes;
    for (size_t index = 0; index < report.table->size; ++index) {
      const Value row = report.table->row(index);
      if (row["gc"].is_null()) continue;
      sizes += row["heap_bytes"].is_null() ? "n/a," : std::to_string(row["heap_bytes"].count());
    }
    EXPECT_EQ(sizes, "n/a,64") << report.table->noun;
  }
}

TEST(ClassicReader, GivesTheCountersOfEachCollection) {
  const Profile profile = profile_of(classic_log("6"), {Moment::Kind::kPeak});
  EXPECT_EQ(profile.counters(0), (Counters{5, 120, 4, 96, 4, 96, 4, 96}));
  EXPECT_EQ(profile.counters(1), (Counters{2, 2000, 1, 1000, 1, 1000, 1, 1000}));
  EXPECT_EQ(profile.type_table[1].live_bytes, 1000U);
}

TEST(ClassicReader, ACrashedLogMayHoldMoreThanItsHeaderSays) {
  const std::string log =
      log_of_one_context().gc(0, 1, 0, {48, 2}, {{3, {2, 48}}}, {0, 0}).u8(4).i32(1).bytes();
  const Profile profile = profile_of(log);
  EXPECT_EQ(profile.state, LogState::kKilled);
  const Value summary = summary_report(profile).fields;
  EXPECT_EQ(summary["allocated_bytes"].count(), 48U);
  EXPECT_TRUE(summary["heap_bytes"].is_null());
  const Value header = header_report("classic", *open_log("classic")).fields;
  EXPECT_TRUE(header["gcs"].is_null());
  EXPECT_TRUE(header["allocated_bytes"].is_null());
}

TEST(ClassicReader, TheSummaryOfACrashIsIncompleteDespiteItsFlag) {
  const Profile profile = profile_of(classic_summary("6", true));
  EXPECT_EQ(profile.state, LogState::kKilled);
  EXPECT_EQ(profile.usage.allocated_bytes, 2120U);
}

TEST(ClassicReader, RecoversCountersThatWrappedBetweenCollections) {
  ClassicBytes log = log_of_one_context();
  for (uint32_t gc = 1; gc <= 3; ++gc) {
    log.gc(gc - 1, gc, 0, {3 * kGiB, 3}, {{3, {3 * gc, static_cast<uint32_t>(3 * kGiB * gc)}}}, {});
  }
  const Profile profile = profile_of(log.bytes());
  EXPECT_EQ(profile.counters(0).allocated_bytes, uint64_t{9} << 30);
  EXPECT_EQ(profile.usage.allocated_bytes, uint64_t{9} << 30);
  EXPECT_EQ(notices_of(profile), "");
}

TEST(ClassicReader, SaysWhenAnOverflowCannotBeUndone) {
  const auto after = [](const ClassicBytes::Stats& stats, ClassicBytes::Live live) {
    return profile_of(log_of_one_context().gc(0, 1, 0, {5 * kGiB, 5}, {{3, stats}}, live).bytes());
  };
  const Profile wrapped = after({5, kGiB}, {});
  EXPECT_EQ(wrapped.usage.allocated_bytes, uint64_t{5} << 30);
  EXPECT_CONTAINS(notices_of(wrapped), "overflowed, so some allocated bytes");
  EXPECT_CONTAINS(notices_of(after({5, UINT32_MAX}, {})), "some allocated bytes");
  EXPECT_CONTAINS(notices_of(after({5, kGiB, 5, kGiB, 5, kGiB, 5, kGiB}, {5 * kGiB, 5})),
                  "some live bytes");

  constexpr uint32_t kBig = 3 * kGiB;
  ClassicBytes log = log_of_one_context();
  log.gc(0, 1, 0, {kBig, 3}, {{3, {3, kBig, 3, kBig, 3, kBig, 3, kBig}}}, {kBig, 3});
  log.gc(1, 2, 0, {kBig, 3}, {{3, {3, kBig, 6, 2 * kBig, 3, kBig, 6, 2 * kBig}}}, {kBig, 3});
  EXPECT_CONTAINS(notices_of(profile_of(log.bytes())), "some weights");
}

TEST(ClassicReader, SaysWhenIdsCollide) {
  EXPECT_CONTAINS(notices_of(profile_of(log_of_one_context().context(3, 1, {}).bytes())),
                  "ids collide");
}

TEST(ClassicReader, RefusesWhatBreaksTheFormat) {
  EXPECT_CONTAINS(refusal_of(classic_log("5").replace(4, 1, "\4")), "version 4 logs");
  EXPECT_CONTAINS(refusal_of(classic_summary("5").replace(4, 1, "\1")), "summary of version 1");
  EXPECT_CONTAINS(refusal_of(classic_log("6").replace(32, 1, "\7")), "header's counts");
  EXPECT_CONTAINS(refusal_of(classic_log("6u") + "x"), "after the end tag");
  EXPECT_CONTAINS(refusal_of(log_of_one_context().u8(9).bytes()), "at byte 81: 0x09 is not");
  EXPECT_CONTAINS(refusal_of(log_of_one_context().context(4, 2, {}).bytes()),
                  "type 0x2 is not defined");
}

TEST(ClassicReader, ReadsATypeTable) {
  ClassicBytes table;
  table.time(0, 500).i32(3).i32(100).str("Node").i32(7).str("Blob").i32(20).str("Node");
  table.time(2, 500).i32(1).i32(9).str("Blob");
  EXPECT_EQ(profile_of(table.bytes(), {Moment::Kind::kPeak}).type_table[0].live_bytes, 120U);
  const Profile profile = profile_of(table.bytes());
  EXPECT_EQ(profile.state, LogState::kComplete);
  EXPECT_EQ(profile.time_us, 2'000'000U);
  EXPECT_EQ(profile.type_table[0].live_bytes, 0U);
  EXPECT_EQ(profile.type_table[1].live_bytes, 9U);
  EXPECT_THROW(types_report(profile, {}), Error);
  EXPECT_EQ(profile_of(table.u8(1).bytes()).state, LogState::kKilled);
}

class ClassicWriter : public testing::Test {
 protected:
  // Feeds the writer what it has not seen of "out.log", and returns its log.
  std::string written() {
    if (!source_) source_ = open_log("out.log");
    while (source_->read_next(writer_)) {
    }
    EXPECT_EQ(writer_.flush(), 0);
    return read_file("v6");
  }

  ScriptedLog script_;
  std::unique_ptr<LogReader> source_;
  std::vector<std::string> warnings_;
  File log_{creat("v6", 0600)};
  File types_{creat("v6.types", 0600)};
  Version6Writer writer_{log_.descriptor(), types_.descriptor(),
                         [this](const std::string& text) { warnings_.push_back(text); }};
};

TEST_F(ClassicWriter, WritesDialect6uByteForByte) {
  const auto header = [](bool clean, std::array<int64_t, 5> counts, ClassicBytes::Live allocated) {
    return ClassicBytes().header(clean, counts, allocated).bytes();
  };
  ClassicBytes records;
  const ContextId node = script_.context("Ns.Node", {"App:Add ()", "App:Main ()"});
  script_.abandon("out.log");
  records.type(1, "Ns.Node").method(1, "App:Main ()").method(2, "App:Add ()").context(1, 1, {2, 1});
  EXPECT_EQ(written(), header(false, kNoCounts, {-1, -1}) + records.bytes());

  script_.add(Resize{1500, 4096, 2, 48});
  const ContextId blob = script_.context("Blob");
  script_.abandon("out.log");
  records.resize(0, 4096, {48, 2}).type(2, "Blob").context(2, 2, {});
  EXPECT_EQ(written(), header(false, {0, 1, 2, 1, 1}, {-1, -1}) + records.bytes())
      << "a resize refreshes the counts, and not the totals";

  script_.allocate(node, 5, 24);
  script_.allocate(blob, 1, 1000);
  script_.release(node, 1, 24, 0);
  script_.release(blob, 1, 1000, 0);
  script_.collect();
  script_.collect();
  script_.abandon("out.log");
  records.gc(0, 1, 0, {1120, 6}, {{1, {5, 120, 4, 96, 4, 96, 4, 96}}, {2, {1, 1000}}}, {96, 4});
  records.gc(1, 2, 0, {96, 4}, {{1, {5, 120, 8, 192, 4, 96, 8, 192}}}, {96, 4});
  EXPECT_EQ(written(), header(false, {2, 2, 2, 2, 1}, {1120, 6}) + records.bytes());

  script_.allocate(node, 1, 24);
  script_.finish("out.log");
  records.gc(-1, 2, 1000, {120, 5}, {{1, {6, 144, 8, 192, 5, 120, 8, 192}}}, {120, 5}).end();
  EXPECT_EQ(written(), header(true, {3, 2, 2, 2, 1}, {1144, 7}) + records.bytes());

  ClassicBytes tables;
  tables.time(1, 0).i32(2).i32(96).str("Ns.Node").i32(0).str("Blob");
  tables.time(2, 0).i32(1).i32(96).str("Ns.Node");
  tables.time(2, 1000).i32(1).i32(120).str("Ns.Node");
  EXPECT_EQ(read_file("v6.types"), tables.bytes());
  EXPECT_TRUE(warnings_.empty());
}

TEST_F(ClassicWriter, SaturatesWithOneWarning) {
  script_.allocate(script_.context("Blob"), 5, kGiB);
  script_.collect();
  script_.finish("out.log");
  constexpr uint32_t kMax = UINT32_MAX;
  EXPECT_CONTAINS(written(), ClassicBytes().stats({5, kMax, 5, kMax, 5, kMax, 5, kMax}).bytes());
  EXPECT_CONTAINS(read_file("v6.types"), ClassicBytes().i32(INT32_MAX).str("Blob").bytes());
  ASSERT_EQ(warnings_.size(), 1U);
  EXPECT_CONTAINS(warnings_[0], "32 bits");
  EXPECT_EQ(load_profile("v6").usage.allocated_bytes, uint64_t{5} << 30);
}

TEST_F(ClassicWriter, KeepsPartialBacktracesMarked) {
  script_.context("Deep", {"App:Main ()"});
  script_.add(StackDefinition{kTruncatedStack, 0});
  script_.add(ContextDefinition{0, kFirstStack + 1});
  script_.add(ContextDefinition{0, kOverflowStack});
  script_.finish("out.log");
  const Symbols symbols = profile_of(written()).symbols;
  EXPECT_EQ(symbols.root_of(symbols.context(1).stack), kTruncatedStack);
  EXPECT_EQ(symbols.frames_of(symbols.context(1).stack).size(), 1U);
  EXPECT_EQ(symbols.context(2).stack, kOverflowStack);
}

TEST_F(ClassicWriter, ReportsAFullDisk) {
  const File full(open("/dev/full", O_WRONLY | O_CLOEXEC));
  EXPECT_EQ(Version6Writer(full.descriptor(), types_.descriptor(), {}).flush(), ENOSPC);
}

}  // namespace
}  // namespace heapbuddy::test
