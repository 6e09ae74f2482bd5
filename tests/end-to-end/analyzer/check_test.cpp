// `check` on real runs: it passes and fails only on what the log proves.

#include <gtest/gtest.h>

#include <sstream>

#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kMegabyte = 1 << 20;

Words scenario(const std::string& name) { return {program("Budgets"), name}; }

int check(const Words& options) { return heap_buddy(Words{"check", "out.log"} + options).status; }

uint64_t matching(const std::string& method, const std::string& type) {
  const Value report = json_report({"backtraces", "out.log", "--match", method});
  uint64_t objects = 0;
  for (const Value& row : report["rows"].list()) {
    if (row["type"].text() == type) objects += row["allocated_objects"].count();
  }
  return objects;
}

TEST(Recursion, KeepsTheMethodsBetweenTwoCalls) {
  for (const Words& mode : {Words{}, Words{"--interpreter"}}) {
    record("out.log", mode + scenario("NestedQuery"));
    EXPECT_EQ(matching("Budgets:LoadOrders", "System.Byte[]"), 10'000U);
    EXPECT_EQ(check({"--match", "LoadOrders", "--max-allocated", "14M"}), 1);
    EXPECT_EQ(check({"--match", "LoadOrders", "--max-allocated", "16M"}), 0);
    EXPECT_CONTAINS(text_report({"tree", "out.log", "--allocated"}), "Budgets.LoadOrders");
  }
}

TEST(Recursion, OfAVisitorHasEachMethodOnTheRightStacksAndFewContexts) {
  std::istringstream expected(record("out.log", scenario("Visitor")).out);
  for (const std::string kind : {"A", "B", "C", "D"}) {
    uint64_t leaves = 0;
    expected >> leaves;
    EXPECT_EQ(matching("Budgets:Visit" + kind, "Payload"), leaves) << kind;
  }
  EXPECT_LT(json_report({"summary", "out.log"})["backtraces"].count(), 1000U)
      << "of 40,000 real stacks";
}

TEST(Recursion, OfTooManyKindsStaysBoundedAndSaysWhatIsUncertain) {
  const uint64_t rare = std::stoul(record("out.log", scenario("WideVisitor")).out);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_LT(summary["backtraces"].count(), 10'000U) << "of 100,000 real stacks";
  EXPECT_EQ(summary["overflow_objects"].count() + summary["truncated_objects"].count(), 0U);
  EXPECT_EQ(matching("Budgets:Rare", "Payload"), rare);
  // The first kind is on 42% of the stacks, which allocate 2.4 MB in all.
  EXPECT_GT(matching("Kind`1<int>", "Payload"), 41'000U);
  for (const char* limit : {"900k", "1100k"}) {
    expect_refusal({"check", "out.log", "--match", "Kind`1<int>", "--max-allocated", limit},
                   "too many shapes");
  }
}

TEST(Recursion, ThroughTheFrameworkKeepsTheProgramsOwnLine) {
  record("out.log", scenario("ThroughTheFramework"));
  const Value report =
      json_report({"backtraces", "out.log", "--mine", "--match", "System.Int64[]"});
  ASSERT_FALSE(report["rows"].list().empty());
  for (const Value& row : report["rows"].list()) {
    EXPECT_EQ(row["frames"].list().at(0)["method"].text(), "Budgets:Entry (int)");
  }
}

TEST(Peak, BetweenCollectionsNeverPasses) {
  record("out.log", scenario("Hold"), {"MONO_GC_PARAMS=nursery-size=64m"});
  expect_refusal({"check", "out.log", "--max-peak", "10M"}, "collect-every=");
  EXPECT_EQ(check({"--max-peak", "51M"}), 0);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_GE(summary["peak_upper_bytes"].count(), 50'000U * 1032);
  EXPECT_GE(summary["peak_live_bytes"].count(), summary["live_bytes"].count());
}

TEST(Peak, ThatAMajorCollectionSawFails) {
  record("out.log", scenario("HoldAndCollect"));
  EXPECT_EQ(check({"--max-peak", "49M"}), 1);
}

TEST(Peak, OfGarbageNeverFailsAndIsLabelled) {
  record("out.log", scenario("Churn"));
  EXPECT_EQ(check({"--max-peak", "10M"}), 2);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_LT(summary["peak_lower_bytes"].count(), 8 * kMegabyte);
  EXPECT_TRUE(summary["peak_includes_garbage"].truth());
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "of garbage)");
  EXPECT_TRUE(json_report({"types", "out.log", "--gc", "peak"})["includes_garbage"].truth());
}

TEST(TestRunners, WhatStayedUntilTheUnloadCountsAsLive) {
  for (const char* mono : {"mono", "mono-boehm"}) {
    ASSERT_EQ(run(profiled("out.log", scenario("TestRunner"), mono), module_environment()).status,
              0);
    const Outcome outcome =
        heap_buddy({"check", "out.log", "--match", "KeepsTooMuch", "--max-live", "1M", "--json"});
    ASSERT_EQ(outcome.status, 1) << mono << outcome.err;
    const Value row = parse_json(outcome.out)["rows"].list().at(0);
    EXPECT_EQ(row["offenders"].list().at(0)["objects"].count(), 20'000U) << mono;
    EXPECT_EQ(check({"--max-live", "1M"}), 1) << mono;
    EXPECT_EQ(check({"--max-live", "25M"}), 0) << mono;
    EXPECT_EQ(check({"--match", "KeepsNothing", "--max-live", "1M"}), 0) << mono;
  }
}

TEST(TestRunners, WorkHandedToAnotherThreadIsNotPassedOver) {
  record("out.log", scenario("TestRunner"));
  for (const char* test : {"UsesThePool", "UsesAThread"}) {
    expect_refusal({"check", "out.log", "--match", test, "--max-allocated", "1M"},
                   "hands work to other threads");
    EXPECT_EQ(check({"--match", test, "--max-allocated", "100M"}), 0);
  }
  EXPECT_EQ(check({"--match", "Suite:UsesALambda", "--max-allocated", "1M"}), 1);
  EXPECT_EQ(check({"--match", "KeepsNothing", "--max-allocated", "21M"}), 0);
}

// Recorded by a release that dropped the frames inside a recursion and did not note unloads.
TEST(LogsWithoutARevision, DoNotPassOnWhatTheyLack) {
  const std::string data = source_path("tests/data/");
  expect_refusal(
      {"check", data + "nested-query-7.0.log.gz", "--match", "LoadOrders", "--max-allocated", "1M"},
      "dropped the frames");
  expect_refusal({"check", data + "unload-7.0.log.gz", "--max-live", "1M"}, "AppDomain");
  expect_refusal({"check", data + "incremental-7.0.log.gz", "--max-live", "1M"}, "went unrecorded");
  EXPECT_CONTAINS(text_report({"types", data + "incremental-7.0.log.gz"}),
                  "Live figures are wrong");
  EXPECT_EQ(
      heap_buddy({"check", data + "version7.log", "--match", "Kept", "--max-live", "4k"}).status,
      0);
}

}  // namespace
}  // namespace heapbuddy::test
