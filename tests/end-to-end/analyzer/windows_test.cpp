// Marks, --from and --to, and budgets against a baseline.

#include <gtest/gtest.h>

#include <algorithm>
#include <string>

#include "tests/support/product.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

Words between_marks(const Words& command) {
  return command + Words{"--from", "before", "--to", "after"};
}

int check(const Words& options) { return heap_buddy(Words{"check", "out.log"} + options).status; }

// Boehm keeps a few objects to which a stale word points.
void expect_only_the_import(double stale_objects = 0, const std::string& log = "out.log") {
  const Value types = json_report(between_marks({"types", log}));
  const Value row = row_where(types, "type", "Row");
  EXPECT_EQ(row["allocated_objects"].count(), 5000U);
  EXPECT_NEAR(row["live_objects"].number(), 500, stale_objects);
  for (const Value& other : types["rows"].list()) {
    EXPECT_NE(other["type"].text(), "Setting");
    EXPECT_NE(other["type"].text(), "Farewell");
  }
}

TEST(Marks, FromCSharpBoundAWindowInEveryReport) {
  record("out.log", {program("Marks"), "5000"});
  expect_only_the_import();
  EXPECT_EQ(json_report(between_marks({"backtraces", "out.log", "--match", "^Row$"}))["rows"]
                .list()
                .size(),
            1U);
  EXPECT_CONTAINS(text_report(between_marks({"tree", "out.log", "--allocated"})), "156 kB");
  EXPECT_EQ(
      row_where(json_report(between_marks({"diff", "out.log"})), "type", "Row")["live_bytes_change"]
          .number(),
      500 * 32);
  EXPECT_EQ(json_report(between_marks({"gcstats", "out.log"}))["gcs"].count(), 1U);
  EXPECT_EQ(check(between_marks(
                {"--match", "^Row$", "--max-allocated", "160000", "--max-live", "16000"})),
            0);
  EXPECT_EQ(check(between_marks({"--match", "^Row$", "--max-live", "15999"})), 1);
  EXPECT_NE(json_report(between_marks({"leaks", "out.log"}))["verdict"].text(), "leak");

  EXPECT_EQ(json_report({"graph", "out.log"})["marks"].list().at(1)["name"].text(), "after");
  EXPECT_CONTAINS(text_report({"graph", "out.log"}), "M mark");
  expect_refusal({"types", "out.log", "--from", "befor"}, "before, after");
  expect_refusal({"types", "out.log", "--from", "after", "--to", "before"}, "later than");
  expect_refusal({"types", "out.log", "--to", "5h"}, "past the end");
  EXPECT_EQ(row_where(json_report({"types", "out.log", "--from", "0s"}), "type",
                      "Row")["allocated_objects"]
                .count(),
            5100U);
}

TEST(Marks, FromTheCommandLineWorkUnderBothCollectors) {
  for (const std::string mono : {"mono", "mono-boehm"}) {
    Child child(profiled("out.log", {program("Marks"), "5000", "wait"}, mono),
                module_environment());
    for (const char* name : {"before", "after"}) {
      child.await_output(name);
      text_report({"mark", "out.log", name});
      child.send_line();
    }
    ASSERT_EQ(child.wait().status, 0);
    expect_only_the_import(mono == "mono" ? 0 : 5);
  }
}

TEST(Marks, OfARecordedLogStayReadable) {
  expect_only_the_import(0, source_path("tests/data/version7.marks.log"));
}

TEST(Baseline, FailsABuildThatGotWorseAndNamesTheLine) {
  record("old.log", {program("Marks"), "100000"});
  record("out.log", {program("Marks"), "105000"});
  EXPECT_EQ(check({"--baseline", "old.log", "--max-increase", "10%"}), 0);
  EXPECT_EQ(check({"--baseline", "old.log", "--max-increase", "100k"}), 1);
  record("out.log", {program("Marks"), "150000"});
  const Outcome worse =
      heap_buddy({"check", "out.log", "--baseline", "old.log", "--max-increase", "10%"});
  EXPECT_EQ(worse.status, 1);
  EXPECT_CONTAINS(worse.out, "Marks.cs:" + std::to_string(line_of("Marks", "the rows")));
  EXPECT_EQ(check({"--baseline", "old.log", "--max-increase", "150%"}), 0);
  expect_refusal({"check", "out.log", "--baseline", "old.log", "--max-increase", "10"}, "10%");
  record("old.log,sample=64k", {program("Marks"), "150000"});
  EXPECT_EQ(check({"--baseline", "old.log", "--max-increase", "10%"}), 2);
}

TEST(Baseline, TheNoiseOfAnExitStopsNoGate) {
  record("out.log", {program("Marks"), "0"});
  for (const char* increase : {"10%", "0%"}) {
    const Value report =
        json_report({"check", "out.log", "--baseline", "out.log", "--max-increase", increase});
    const Value live = row_where(report, "check", "max-increase (live)");
    EXPECT_LT(live["at_least"].count(), live["at_most"].count());
    EXPECT_LE(live["actual"].count(), live["limit"].count());
  }
  record("more.log", {program("Marks"), "300"});
  const Outcome more =
      heap_buddy({"check", "more.log", "--baseline", "out.log", "--max-increase", "0%", "--json"});
  EXPECT_NE(row_where(parse_json(more.out), "check", "max-increase (live)")["verdict"].text(),
            "passed")
      << "30 more rows stay";
}

TEST(Marks, GiveEachNUnitTestABudget) {
  ASSERT_EQ(run({"mcs", "-debug", "-t:library", "-pkg:nunit", "-out:Tests.dll",
                 source_path("examples/BudgetTests.cs")})
                .status,
            0);
  ASSERT_EQ(run({"nunit-console", "Tests.dll"}).status, 0);
  ASSERT_EQ(heap_buddy({"run", "-o", "out.log", "--", "nunit-console", "Tests.dll"}).status, 0);
  const auto budget = [](const std::string& test) {
    return check({"--from", test + ":start", "--to", test + ":end", "--max-allocated", "1M",
                  "--max-live", "100k"});
  };
  EXPECT_EQ(budget("Frugal"), 0);
  EXPECT_EQ(budget("Greedy"), 1);
}

TEST(Gcstats, NamesThePromotingLineAndSetsForcedPausesApart) {
  record("out.log,dump=exit", {program("Pauses"), "short", "20"});
  const Value report = json_report({"gcstats", "out.log"});
  const Value site = report["promoting_sites"].list().at(0);
  EXPECT_EQ(site["type"].text(), "Entry");
  EXPECT_EQ(site["own_frames"].list().at(0)["line"].count(), line_of("Pauses", "the entries"));
  double promoted = 0;
  for (const Value& row : report["rows"].list()) {
    if (row["kind"].text() == "minor") promoted += row["promoted_bytes"].number();
  }
  EXPECT_NEAR(site["promoted_bytes"].number(), promoted, promoted / 100);
  EXPECT_TRUE(row_where(report, "reason", "exit")["forced"].truth());
  for (const Value& row : report["longest"].list()) EXPECT_FALSE(row["forced"].truth());
  EXPECT_LT(std::ranges::count(text_report({"gcstats", "out.log"}), '\n'), 40);
  EXPECT_CONTAINS(text_report({"gcstats", "out.log", "--all"}), "exit (forced)");
}

}  // namespace
}  // namespace heapbuddy::test
