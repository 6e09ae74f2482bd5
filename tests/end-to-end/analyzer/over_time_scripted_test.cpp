// graph, tree, gcstats, events, diff and check, on made-up logs whose every figure is known.

#include <gtest/gtest.h>

#include "tests/support/refusal.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

// After collection 0, 10,000 bytes are live; after collection 1, 4,000.
ScriptedLog small_run(const Process& process = ScriptedLog::usual_process()) {
  ScriptedLog log(process);
  const ContextId page = log.context("Page", {"System.List:Add ()", "App:Load ()", "App:Main ()"});
  log.allocate(page, 6, 1000);
  log.allocate(log.context("Row", {"System.List:Add ()", "App:Parse ()", "App:Main ()"}), 3, 1000);
  log.allocate(log.context("Name", {"App:Parse ()"}), 9, 100);
  log.allocate(log.context("Flag", {"App:Set ()", "App:Main ()"}), 1, 60);
  log.allocate(log.context("Flag", {"App:Clear ()", "App:Main ()"}), 1, 40);
  log.collect();
  log.release(page, 6, 1000, 0);
  log.collect();
  return log;
}

void expect_children_to_add_up(const Value& node) {
  uint64_t bytes = 0;
  for (const Value& child : node["children"].list()) {
    bytes += child["bytes"].count();
    expect_children_to_add_up(child);
  }
  EXPECT_EQ(bytes, node["children"].list().empty() ? 0 : node["bytes"].count());
}

// "App:Main ()=9100 ..." for the children of a node.
std::string children_of(const Value& node) {
  std::string text;
  for (const Value& child : node["children"].list()) {
    text += (text.empty() ? "" : " ") + child[child.find("method") ? "method" : "label"].text() +
            "=" + std::to_string(child["bytes"].count());
  }
  return text;
}

Value tree(const Words& options) {
  Value root = json_report(Words{"tree", "out.log"} + options)["tree"];
  expect_children_to_add_up(root);
  return root;
}

TEST(Tree, PutsCallersBeneathSitesAndMergesSmallBranches) {
  small_run().finish("out.log");
  const Value root = tree({"--gc", "peak"});
  EXPECT_EQ(children_of(root),
            "System.List:Add ()=9000 App:Parse ()=900 in 2 places, each under 1%=100");
  EXPECT_EQ(children_of(root["children"].list()[0]), "App:Load ()=6000 App:Parse ()=3000");
  EXPECT_EQ(root["children"].list()[0]["percent"].number(), 90);
  EXPECT_EQ(tree({"--gc", "0", "--threshold", "0"})["children"].list().size(), 4U);
  EXPECT_EQ(children_of(tree({"--depth", "1"})["children"].list()[0]), "");
  EXPECT_EQ(tree({"--gc", "last"})["bytes"].count(), 4000U);
  EXPECT_EQ(tree({"--allocated"})["bytes"].count(), 10'000U);
  EXPECT_EQ(tree({"--match", "nothing"})["bytes"].count(), 0U);
}

TEST(Tree, TurnsTopDownAndChargesCallers) {
  small_run().finish("out.log");
  const Value down = tree({"--allocated", "--top-down"});
  EXPECT_EQ(children_of(down), "App:Main ()=9100 App:Parse ()=900");
  EXPECT_EQ(children_of(down["children"].list()[1]), "new Name=900");

  const Value mine = tree({"--allocated", "--mine", "--threshold", "5%"});
  EXPECT_EQ(children_of(mine), "App:Load ()=6000 App:Parse ()=3900 in 2 places, each under 5%=100");
  EXPECT_EQ(children_of(mine["children"].list()[1]),
            "App:Main ()=3000 (the runtime or the framework)=900");
  EXPECT_CONTAINS(children_of(tree({"--allocated", "--alloc-fn", "App:Load"})), "App:Main ()=6000");
}

TEST(Tree, SumsUpTheSmallBranchesOfAChainInOneLine) {
  ScriptedLog log;
  std::vector<std::string> calls;
  for (int depth = 0; depth < 20; ++depth) {
    calls.insert(calls.begin(), "App:Step" + std::to_string(depth) + " ()");
    log.allocate(log.context("Note", calls), 1, 16);
  }
  log.allocate(log.context("Page", calls), 100, 1024);
  log.finish("out.log");
  const std::string text = text_report({"tree", "out.log", "--top-down"});
  EXPECT_CONTAINS(text,
                  " 100 kB  new Page\n  0.3%    320 B  (the rest, in 20 places, each under 1%)\n");
  EXPECT_EQ(text.find("place"), text.rfind("place"));
}

TEST(Graph, ThinsButKeepsTheFirstLastPeakAndRequested) {
  ScriptedLog log;
  const ContextId small = log.context("Small");
  const ContextId spike = log.context("Spike");
  for (uint64_t gc = 0; gc < 1000; ++gc) {
    log.allocate(small, 1, 16);
    if (gc == 333) log.allocate(spike, 1, 100'000);
    if (gc == 334) log.release(spike, 1, 100'000, 333);
    log.collect();
    if (gc == 335) log.add(Dump{1, gc, 336'000'000, 1, 1, "snapshot"});
  }
  log.finish("out.log");

  const Value report = json_report({"graph", "out.log", "--max-snapshots", "20"});
  const Value::List& rows = report["rows"].list();
  ASSERT_EQ(rows.size(), 20U);
  EXPECT_EQ(rows.front()["time_ms"].number(), 0);
  EXPECT_EQ(rows.back()["live_bytes"].count(), 16'000U);
  EXPECT_EQ(row_where(report, "mark", "peak")["live_bytes"].count(), 100'000U + 334 * 16);
  EXPECT_EQ(row_where(report, "mark", "requested")["gc"].count(), 335U);
  for (size_t i = 1; i < rows.size(); ++i) {
    EXPECT_LT(rows[i]["time_ms"].number() - rows[i - 1]["time_ms"].number(), 150'000);
  }
  EXPECT_EQ(json_report({"graph", "out.log", "--max-snapshots", "2"})["rows"].list().size(), 4U);

  const Value types = json_report({"graph", "out.log", "--by", "type", "--limit", "1"});
  const Value peak = row_where(types, "mark", "peak");
  EXPECT_EQ(peak["live_bytes"]["Spike"].count(), 100'000U);
  EXPECT_EQ(peak["other_bytes"].count(), 334U * 16);
  EXPECT_EQ(row_where(types, "mark", "requested")["live_bytes"]["Spike"].count(), 0U);
}

TEST(Graph, DrawsToScale) {
  small_run().finish("out.log");
  const std::string text = text_report({"graph", "out.log"}, {"COLUMNS=30"});
  EXPECT_CONTAINS(text, " 19.5 kB |         ...........\n");
  EXPECT_CONTAINS(text, "  6.5 kB |         ##########.\n");
  EXPECT_CONTAINS(text, "       0 +---------P----------\n");
}

TEST(OverTime, AnEmptyRunHasEveryReport) {
  ScriptedLog().finish("out.log");
  EXPECT_CONTAINS(text_report({"graph", "out.log"}), "Nothing was collected");
  EXPECT_CONTAINS(text_report({"graph", "out.log", "--axis", "bytes"}), "2 snapshots");
  EXPECT_CONTAINS(text_report({"graph", "out.log", "--by", "type"}), "this log has none");
  EXPECT_CONTAINS(text_report({"tree", "out.log"}), "0 B  all live");
  EXPECT_CONTAINS(text_report({"gcstats", "out.log"}), "0 collections");
  EXPECT_CONTAINS(text_report({"events", "out.log"}), "Allocations: 0");
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "collect-every=");
  expect_refusal({"diff", "out.log"}, "no collection");
  expect_refusal({"check", "out.log", "--max-peak", "1G"}, "no collection");
}

// Collection N pauses for N + 1 ms, and every tenth is a major. Only majors report a sweep.
void write_hundred_pauses(const std::string& path) {
  ScriptedLog log;
  for (uint64_t gc = 0; gc < 100; ++gc) {
    Collection collection;
    collection.number = gc;
    collection.time_us = (gc + 1) * 1'000'000;
    collection.pause_ns = (gc + 1) * 1'000'000;
    collection.freed_bytes = 10;
    if (gc % 10 == 9) {
      collection.kind = CollectionKind::kMajor;
      collection.phases_ns[kSweep] = 500'000;
    }
    log.add(collection);
  }
  log.add(Reason{99, "LOS overflow"});
  log.finish(path);
}

TEST(Gcstats, TotalsAndRanksThePauses) {
  write_hundred_pauses("out.log");
  const Value report = json_report({"gcstats", "out.log", "--limit", "10"});
  EXPECT_EQ(report["total"]["pause_ms"].number(), 5050);
  EXPECT_EQ(report["total"]["phases_ms"]["sweep"].number(), 5);
  EXPECT_TRUE(report["total"]["phases_ms"]["pin"].is_null());
  EXPECT_TRUE(report["rows"].list()[0]["phases_ms"]["sweep"].is_null());
  EXPECT_TRUE(report["rows"].list()[0]["reason"].is_null());
  const Value::List& pauses = report["pauses"].list();
  ASSERT_EQ(pauses.size(), 3U);
  EXPECT_EQ(pauses[1]["count"].count(), 10U);
  EXPECT_EQ(pauses[1]["p90_ms"].number(), 90);
  EXPECT_EQ(pauses[2]["p50_ms"].number(), 50);
  EXPECT_EQ(pauses[2]["p99_ms"].number(), 99);
  EXPECT_EQ(report["longest"].list()[0]["reason"].text(), "LOS overflow");
  EXPECT_EQ(json_report({"gcstats", "out.log", "--match", "major"})["gcs"].count(), 10U);
  EXPECT_CONTAINS(text_report({"gcstats", "out.log", "--all"}, {"COLUMNS=80"}),
                  "TOTAL          n/a  n/a     n/a    n/a   n/a   5.00      n/a\n");
}

TEST(Gcstats, CountsNeitherForcedPausesNorTheShutdownsAsThePrograms) {
  ScriptedLog log = small_run();
  Collection late;
  late.kind = CollectionKind::kMajor;
  late.number = 2;
  late.pause_ns = 900'000'000;
  for (const char* reason : {kExitDumpReason, kShutdownReason}) {
    log.add(late);
    log.add(Reason{late.number++, reason});
  }
  log.finish("out.log");
  const Value report = json_report({"gcstats", "out.log"});
  EXPECT_EQ(report["forced_gcs"].count(), 1U);
  EXPECT_EQ(report["longest"].list().size(), 2U);
  EXPECT_CONTAINS(text_report({"gcstats", "out.log"}),
                  "\nall        2  2.00 ms  1.00 ms  1.00 ms  1.00 ms  1.00 ms\n");
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-pause=2ms"}).status, 0);
}

TEST(Events, CondensesRepeatsAndFilters) {
  write_hundred_pauses("pauses.log");
  const Value rows = json_report({"events", "pauses.log", "--only", "gc"})["rows"];
  ASSERT_EQ(rows.list().size(), 20U);
  EXPECT_EQ(rows.list()[2]["text"].text(),
            "collections 10 to 18, minor, 9 times: freed 90 B in 135 ms");

  ScriptedLog log = small_run();
  log.add(Progress{
      .time_us = 2'001'000, .usage = {20, 10'000}, .timed_hooks = 2, .timed_hook_ns = 100'000});
  log.finish("out.log");
  const Value report = json_report({"events", "out.log"});
  Words kinds;
  for (const Value& row : report["rows"].list()) kinds.push_back(row["event"].text());
  EXPECT_EQ(kinds, (Words{"start", "allocation", "collection", "exit"}));
  EXPECT_EQ(report["allocation_hook_ms"].number(), 1);
  EXPECT_EQ(report["collection_ms"].number(), 2);
  EXPECT_CONTAINS(text_report({"events", "out.log", "--only", "allocations,exit"}),
                  "allocation, 20 times: 9.8 kB");
  expect_refusal({"events", "out.log", "--only", "gc,jit"}, "'jit' is not one of start,");
  expect_refusal({"events", "out.log", "--objects"}, "trace=alloc+move+free");
}

TEST(Diff, ComparesTwoCollections) {
  small_run().finish("out.log");
  const Value report = json_report({"diff", "out.log", "--from", "peak", "--to", "1"});
  ASSERT_EQ(report["rows"].list().size(), 1U);
  EXPECT_EQ(row_where(report, "type", "Page")["live_bytes_change"].integer(), -6000);
  EXPECT_EQ(row_where(report, "type", "Page")["live_objects_change"].integer(), -6);
  expect_refusal({"diff", "out.log", "--to", "2"}, "no collection 2");
}

TEST(Diff, MatchesBuildsByNameWhateverTheirIdsAndLines) {
  small_run().finish("old.log");
  Process process = ScriptedLog::usual_process();
  process.runtime_version = "6.12.0";
  ScriptedLog log(process);
  log.allocate(log.context("Name", {"App:Parse ()"}), 9, 100);
  log.allocate(log.context("Row", {"System.List:Add ()", "App:Parse ()", "App:Main ()"}), 5, 1000);
  log.collect();
  log.finish("new.log");

  const Value report = json_report({"diff", "old.log", "new.log", "--by", "backtrace"});
  EXPECT_EQ(report["rows"].list().size(), 4U) << "Name is unchanged";
  EXPECT_EQ(row_where(report, "type", "Row")["live_bytes_change"].integer(), 2000);
  const Value& gone = report["rows"].list()[0];
  EXPECT_EQ(gone["allocated_bytes_change"].integer(), -6000);
  EXPECT_EQ(gone["frames"].list()[1]["method"].text(), "App:Load ()");
  EXPECT_CONTAINS(text_report({"diff", "old.log", "new.log"}), "6.8.0, then 6.12.0");
}

int check(const Words& options) { return heap_buddy(Words{"check", "out.log"} + options).status; }

TEST(Check, PassesAtTheLimitAndFailsAboveIt) {
  small_run().finish("out.log");
  for (const auto& [options, figure] :
       std::vector<std::pair<Words, int>>{{{"--max-allocated"}, 10'000},
                                          {{"--max-live"}, 4000},
                                          {{"--max-peak"}, 10'000},
                                          {{"--match", "parse", "--max-allocated"}, 3900},
                                          {{"--match", "row", "--max-live"}, 3000},
                                          {{"--match", "page", "--max-peak"}, 6000}}) {
    EXPECT_EQ(check(options + Words{std::to_string(figure)}), 0) << options.back();
    EXPECT_EQ(check(options + Words{std::to_string(figure - 1)}), 1) << options.back();
  }
  EXPECT_EQ(check({"--max-pause", "1ms"}), 0);
  EXPECT_EQ(check({"--max-pause", "999us", "--max-live", "10 MiB"}), 1);

  const Value failure = parse_json(heap_buddy({"check", "out.log", "--max-peak=9k", "--json"}).out);
  EXPECT_FALSE(failure["passed"].truth());
  EXPECT_EQ(failure["rows"].list()[0]["offenders"].list()[0]["type"].text(), "Page");
  expect_refusal({"check", "out.log"}, "nothing to check");
  expect_refusal({"check", "out.log", "--max-pause", "5m"}, "ambiguous");
  expect_refusal({"check", "out.log", "--max-live", "1,5G"}, "ambiguous");
}

TEST(Check, DoesNotBlameTheProgramForTheDumpAtExit) {
  ScriptedLog log = small_run();
  Collection dump;
  dump.number = 100;
  dump.pause_ns = 900'000'000;
  log.add(dump);
  log.add(Reason{dump.number, kExitDumpReason});
  log.finish("out.log");
  const Value row =
      parse_json(heap_buddy({"check", "out.log", "--max-pause=1us", "--json"}).out)["rows"]
          .list()
          .at(0);
  EXPECT_EQ(row["actual"].number(), 1.0);
  EXPECT_EQ(row["offenders"].list().at(0)["pause_ms"].number(), 1.0);
}

TEST(Check, NeverPassesOnALogThatCannotTell) {
  small_run().finish("out.log");
  expect_refusal({"check", "out.log", "--no-leaks"}, "collect-every=");
  expect_refusal({"check", "out.log", "--max-live", "1G", "--match", "Pgae"}, "matches 'Pgae'");
  EXPECT_EQ(check({"--max-allocated", "0", "--match", "Unused"}), 0);

  small_run().abandon("out.log");
  for (const char* option :
       {"--max-allocated=1G", "--max-live=1G", "--max-live=1", "--max-peak=1G", "--max-pause=1s"}) {
    expect_refusal({"check", "out.log", option}, "incomplete (killed)");
  }
  EXPECT_EQ(check({"--max-allocated", "1k", "--no-leaks"}), 1) << "an excess is certain";

  Process sampled = ScriptedLog::usual_process();
  sampled.sampling = Sampling::by_bytes(1024);
  small_run(sampled).finish("out.log");
  EXPECT_EQ(check({"--max-allocated", "1G"}), 0) << "that total is exact";
  expect_refusal({"check", "out.log", "--max-peak", "1G"}, "estimate");
  expect_refusal({"check", "out.log", "--max-peak", "1"}, "estimate");
  EXPECT_EQ(check({"--max-allocated", "1"}), 1);

  ScriptedLog gap = small_run();
  Collection after_the_gap;
  after_the_gap.number = 5;
  gap.add(after_the_gap);
  gap.finish("out.log");
  expect_refusal({"check", "out.log", "--max-pause", "1s"}, "every collection");
}

}  // namespace
}  // namespace heapbuddy::test
