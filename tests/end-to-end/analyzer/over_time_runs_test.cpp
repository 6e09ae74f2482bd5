// The commands that explain a run over time, on real runs with planted answers.

#include <gtest/gtest.h>

#include <algorithm>
#include <sstream>

#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kReceiptBytesPerRound = uint64_t{50} * 32;

Outcome record_shop(const std::string& options, const std::string& mode = "static") {
  return record(options, {program("GrowingShop"), mode, "20"});
}

Words column_of(const Value& report, const std::string& key) {
  Words texts;
  for (const Value& row : report["rows"].list()) texts.push_back(row[key].text());
  return texts;
}

void expect_the_receipts_leak(const Value& report) {
  ASSERT_EQ(column_of(report, "type"), (Words{"Receipt", "Receipt[]"}));
  const Value& leak = report["rows"].list()[0];
  EXPECT_EQ(leak["live_objects"].count(), 1000U);
  EXPECT_EQ(leak["growth_bytes"].count(), 19 * kReceiptBytesPerRound);
  EXPECT_EQ(leak["frames"].list()[0]["line"].count(), line_of("GrowingShop", "// leak"));
}

TEST(LeaksOfARun, NameASlowLeakBeneathATableACacheAndChurn) {
  record_shop("out.log");
  expect_the_receipts_leak(json_report({"leaks", "out.log"}));
  const Value array = row_where(json_report({"leaks", "out.log", "--mine"}), "type", "Receipt[]");
  EXPECT_EQ(array["frames"].list()[0]["line"].count(), line_of("GrowingShop", "// leak"));
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "\n1. 1,000 Receipt, +39.3 kB ");

  const Outcome failed = heap_buddy({"check", "out.log", "--no-leaks"});
  EXPECT_EQ(failed.status, 1);
  EXPECT_CONTAINS(failed.out, "GrowingShop.Checkout");
  EXPECT_EQ(heap_buddy({"check", "out.log", "--no-leaks", "--match", "Browse"}).status, 0);
}

TEST(OwnCode, LeavesOutAGameEngine) {
  write_file("Node.cs", "public class Node { public long[] Children = new long[100]; }");
  write_file("Game.cs",
             "class Game { static Node root; static void Main() { root = new Node(); } }");
  ASSERT_EQ(run({"mcs", "-t:library", "-out:GodotSharp.dll", "Node.cs"}).status, 0);
  ASSERT_EQ(run({"mcs", "-r:GodotSharp.dll", "Game.cs"}).status, 0);
  record("out.log", {"-O=-inline", "Game.exe"});
  const auto allocator = [](const std::string& mine) {
    const Value report = json_report({"backtraces", "out.log", mine, "--match", "System.Int64[]"});
    return report["rows"].list().at(0)["frames"].list().at(0)["method"].text();
  };
  EXPECT_EQ(allocator("--mine"), "Game:Main ()");
  EXPECT_EQ(allocator("--mine=GodotSharp"), "Node:.ctor ()");
}

TEST(LeaksOfARun, LeaveOutTheTypesThatASlowWarmUpLoads) {
  EXPECT_CONTAINS(text_report({"leaks", source_path("tests/data/slow-warm-up.log.gz")}),
                  "\n1. 1,000 Receipt, +39.3 kB ");
}

TEST(LeaksOfARun, SurviveTheDeathOfTheLocalThatHeldThem) {
  record_shop("out.log,dump=exit,holders=off", "local");
  const Value report = json_report({"leaks", "out.log"});
  expect_the_receipts_leak(report);
  EXPECT_TRUE(report["rows"].list()[0]["held_by"].is_null());
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "held by       (unknown: no census");
}

TEST(LeaksOfARun, NameTheirHolderIfThereIsAWholeDump) {
  record_shop("out.log,dump=exit,holders=off");
  const Value report = json_report({"leaks", "out.log"});
  expect_the_receipts_leak(report);
  EXPECT_CONTAINS(report["rows"].list()[0]["held_by"].text(), "static GrowingShop.receipts");
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "\n  held by       GrowingShop.receipts[*]");
  expect_refusal({"leaks", "out.log", "--dump", "7"}, "dump 7");

  const std::string dump = read_file("out.log.1.heap");
  write_file("out.log.1.heap", dump.substr(0, dump.size() / 2));
  const Value without_dump = json_report({"leaks", "out.log"});
  expect_the_receipts_leak(without_dump);
  EXPECT_TRUE(without_dump["rows"].list()[0]["held_by"].is_null());
  EXPECT_EQ(without_dump["notes"].list().size(), 1U);
}

TEST(DiffOfARun, ShowsWhatOneActionLeftBetweenTwoSnapshots) {
  Child shop(profiled("out.log", {program("GrowingShop"), "static", "12", "wait"}),
             module_environment());
  shop.await_output("served");
  text_report({"snapshot", "out.log"});
  shop.send_line();
  shop.await_output("checked out");
  text_report({"snapshot", "out.log"});
  ASSERT_EQ(shop.wait().status, 0);

  for (const Words& dumps : {Words{"out.log.1.heap", "out.log.2.heap"},
                             Words{"out.log", "--from-dump", "1", "--to-dump", "2"},
                             Words{"out.log", "--from-dump", "1"}}) {
    const Value receipts = row_where(json_report(Words{"diff"} + dumps), "type", "Receipt");
    EXPECT_EQ(receipts["appeared_objects"].count(), 50U);
    EXPECT_EQ(receipts["frames"].list()[0]["line"].count(), line_of("GrowingShop", "// leak"));
    EXPECT_CONTAINS(receipts["held_by"].text(), "static GrowingShop.receipts");
  }
  expect_refusal({"diff", "out.log.1.heap"}, "only one heap dump");
  expect_refusal({"diff", "out.log", "--from-dump", "2"}, "compared with itself");
  expect_refusal({"diff", "out.log.1.heap", "out.log.2.heap", "--from", "3"}, "is for logs");
  EXPECT_EQ(json_report({"leaks", "out.log", "--dump", "1"})["dump"].count(), 1U);

  const Value graph = json_report({"graph", "out.log", "--max-snapshots", "2"});
  const Value::List& snapshots = graph["rows"].list();
  EXPECT_EQ(std::count_if(snapshots.begin(), snapshots.end(),
                          [](const Value& row) { return row["requested"].truth(); }),
            2);
}

TEST(LeaksOfARun, AreFoundWhileItStillRuns) {
  Child shop(profiled("out.log", {program("GrowingShop"), "static", "20", "wait"}),
             module_environment());
  shop.await_output("served");
  ASSERT_TRUE(eventually([] {
    return json_report({"leaks", "out.log"})["major_gcs"].count() >= 20;
  }));
  const Value report = json_report({"leaks", "out.log"});
  EXPECT_FALSE(report["complete"].truth());
  expect_the_receipts_leak(report);
  expect_refusal({"check", "out.log", "--max-peak", "1G"}, "incomplete (running)");
}

// The list outgrew its array between the census and the next major collection.
TEST(LeaksOfARun, HaveTheHolderOfAnEarlyCensusAndTheFiguresOfTheLastMajor) {
  const Value report = json_report({"leaks", source_path("tests/data/early-census.log")});
  expect_the_receipts_leak(report);
  EXPECT_EQ(report["causes"].list().at(0)["held_by"].text(), "GrowingShop.receipts[*]");
}

TEST(LeaksOfARun, AreNoneForASteadyProgramEvenWhenSampled) {
  record_shop("steady.log", "steady");
  EXPECT_CONTAINS(text_report({"check", "steady.log", "--no-leaks"}), "0 causes");
  record_shop("sampled.log,sample=64k", "steady");
  const Value sampled = json_report({"leaks", "sampled.log"});
  EXPECT_TRUE(sampled["estimated"].truth());
  EXPECT_TRUE(sampled["conclusive"].truth());
  EXPECT_EQ(column_of(sampled, "type"), Words{});

  record_shop("leaky.log");
  const Value top = json_report({"diff", "steady.log", "leaky.log", "--by", "backtrace", "--sort",
                                 "live"})["rows"]
                        .list()[0];
  EXPECT_EQ(top["type"].text(), "Receipt");
  EXPECT_EQ(top["allocated_bytes_change"].integer(), 0);
  EXPECT_EQ(top["live_bytes_after"].count(), 20 * kReceiptBytesPerRound);
}

TEST(OverTimeOfARun, AgreesWithTheProgram) {
  std::istringstream counts(record_shop("out.log").out);
  uint64_t minors = 0;
  uint64_t majors = 0;
  counts >> minors >> majors;

  // The shutdown adds one major collection after the program has counted.
  const Value stats = json_report({"gcstats", "out.log"});
  EXPECT_EQ(stats["minor_gcs"].count(), minors);
  EXPECT_EQ(stats["major_gcs"].count(), majors + 1);
  Words requested;
  for (const Value& row : stats["rows"].list()) {
    double phases_ms = 0;
    for (const auto& [name, phase] : row["phases_ms"].object()) {
      phases_ms += phase.is_null() ? 0 : phase.number();
    }
    EXPECT_LE(phases_ms, row["pause_ms"].number() + 1e-6);
    EXPECT_LE(row["profiler_ms"].number(), row["pause_ms"].number());
    if (row["reason"].text() == "user request" && row["kind"].text() == "major") {
      requested.push_back(std::to_string(row["gc"].count()));
    }
  }
  ASSERT_EQ(requested.size(), 20U);

  const Value round =
      json_report({"diff", "out.log", "--from", requested[14], "--to", requested[15]});
  EXPECT_EQ(row_where(round, "type", "Receipt")["live_objects_change"].integer(), 50);
  EXPECT_EQ(row_where(round, "type", "Page")["allocated_objects_change"].integer(), 100);

  const Value table =
      json_report({"tree", "out.log", "--gc", "peak"})["tree"]["children"].list()[0];
  EXPECT_EQ(table["bytes"].count(), 60'000U * 40);
  EXPECT_EQ(table["line"].count(), line_of("GrowingShop", "// table"));
  const Value churn = json_report({"tree", "out.log", "--allocated"})["tree"]["children"].list()[0];
  EXPECT_EQ(churn["objects"].count(), 100'000U);
  EXPECT_EQ(churn["line"].count(), line_of("GrowingShop", "// churn"));

  const Value types = json_report({"graph", "out.log", "--by", "type"});
  EXPECT_EQ(types["types"].list()[0].text(), "Price");
  EXPECT_EQ(types["rows"].list().back()["live_bytes"]["Price"].count(), 60'000U * 40);
  EXPECT_FALSE(json_report({"graph", "out.log"})["growth_outside_heap"].truth());

  uint64_t allocations = 0;
  const Value events = json_report({"events", "out.log"});
  for (const Value& row : events["rows"].list()) {
    if (row["event"].text() == "allocation") allocations += row["count"].count();
  }
  EXPECT_EQ(allocations, json_report({"summary", "out.log"})["allocated_objects"].count());
  EXPECT_EQ(events["collections"].count(), minors + majors + 1);
}

TEST(OverTimeOfARun, FitsEightyColumns) {
  record_shop("out.log");
  for (const Words& command : std::vector<Words>{{"graph", "--all"},
                                                 {"graph", "--by", "type"},
                                                 {"tree", "--threshold", "0"},
                                                 {"tree", "--threshold", "0", "--top-down"},
                                                 {"gcstats"},
                                                 {"events"},
                                                 {"leaks"},
                                                 {"diff", "--by", "backtrace"},
                                                 {"check", "--no-leaks", "--max-pause", "1us"}}) {
    const std::string text = heap_buddy(command + Words{"out.log"}, {"COLUMNS=80"}).out;
    EXPECT_GT(text.size(), 200U) << command[0];
    std::istringstream lines(text);
    for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 80U) << line;
  }
}

TEST(OverTimeOfARun, SaysWhatAClassicLogLacks) {
  record_shop("out.log,format=6");
  const Value leaks = json_report({"leaks", "out.log"});
  ASSERT_FALSE(leaks["rows"].list().empty());
  EXPECT_EQ(leaks["rows"].list()[0]["type"].text(), "Receipt");
  const Value collection = json_report({"gcstats", "out.log"})["rows"].list()[0];
  EXPECT_TRUE(collection["pause_ms"].is_null());
  EXPECT_TRUE(collection["kind"].is_null());
  EXPECT_TRUE(json_report({"graph", "out.log"})["rows"].list().back()["rss_bytes"].is_null());
  expect_refusal({"check", "out.log", "--max-pause", "1s"}, "holds no pause times");
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-peak", "1G"}).status, 0);

  const Value types = json_report({"graph", "out.log.types", "--by", "type"});
  EXPECT_EQ(types["rows"].list().back()["live_bytes"]["Price"].count(), 60'000U * 40);
  for (const char* command : {"graph", "tree", "events", "leaks", "diff"}) {
    expect_refusal({command, "out.log.types"}, "try 'graph --by type'");
  }
}

TEST(GraphOfARun, SaysWhenTheGrowthIsOutsideTheManagedHeap) {
  for (const Words& arguments : {Words{}, Words{"collect"}}) {
    record("out.log", Words{program("NativeGrowth")} + arguments);
    const Value report = json_report({"graph", "out.log"});
    EXPECT_GT(report["outside_heap_bytes"].count(), uint64_t{96} << 20);
    EXPECT_LT(report["peak_live_bytes"].count(), uint64_t{1} << 20);
    EXPECT_CONTAINS(text_report({"graph", "out.log"}), "The growth is outside the managed heap");
  }
}

TEST(EventsOfARun, FollowEachTracedObject) {
  const std::string anchor_address =
      record("out.log,trace=alloc+move+free", {program("ObjectLives")}).out;
  const auto events = [](const Words& options) {
    return json_report(Words{"events", "out.log", "--objects"} + options);
  };
  const Value mover = events({"--match", "Mover"});
  ASSERT_EQ(column_of(mover, "event"), (Words{"alloc", "move"}));
  const Value::List& life = mover["rows"].list();
  EXPECT_EQ(life[0]["bytes"].count(), 24U);
  EXPECT_EQ(life[1]["address"].text(), life[0]["address"].text());
  EXPECT_NE(life[1]["new_address"].text(), life[0]["address"].text());
  EXPECT_LT(life[0]["time_us"].count(), life[1]["time_us"].count());

  const Value anchor = events({"--match", "Anchor", "--limit", "2"});
  EXPECT_EQ(column_of(anchor, "event"), (Words{"alloc", "pin"}));
  EXPECT_EQ(column_of(anchor, "address"), (Words{anchor_address, anchor_address}));

  Words born = column_of(events({"--match", "Mayfly", "--only", "alloc"}), "address");
  Words died = column_of(events({"--match", "Mayfly", "--only", "free"}), "address");
  std::sort(born.begin(), born.end());
  std::sort(died.begin(), died.end());
  EXPECT_EQ(born.size(), 100U);
  EXPECT_EQ(died, born);
}

}  // namespace
}  // namespace heapbuddy::test
