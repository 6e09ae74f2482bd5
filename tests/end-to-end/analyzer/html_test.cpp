#include <gtest/gtest.h>

#include <filesystem>

#include "tests/support/product.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

constexpr size_t kMaxPageBytes = 10'000'000;

// Runs a module or a class of tests/browser on the logs in the current folder.
void expect_browser_tests_pass(const std::string& browser, const Words& tests) {
  Words command = {"/usr/bin/python3", "-B", "-m", "unittest"};
  command.insert(command.end(), tests.begin(), tests.end());
  const Outcome outcome =
      run(command, {"HEAP_BUDDY=" + analyzer_path(), "HEAP_BUDDY_BROWSER=" + browser,
                    "PYTHONPATH=" + source_path("tests/browser")});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

// Sampled, killed and leaking, with markup in every name.
void write_hostile_log(const std::string& path) {
  const std::string markup = "</script><img src=x onerror=alert(1)><!--<script>";
  Process process = ScriptedLog::usual_process();
  process.command_line = markup;
  process.sampling = Sampling::by_bytes(1024);
  ScriptedLog log(process);
  const ContextId leak = log.context(markup + "\u202e\xff", {markup, "App:Main ()"});
  for (uint64_t collection = 0; collection < 12; ++collection) {
    log.allocate(leak, 1000, 1000);
    log.collect();
    log.add(Reason{collection, markup});
  }
  log.add(Notice{0, markup});
  log.abandon(path);
}

// 100,000 contexts of 50 types, each with a method of its own, and one that comes first.
void write_large_log(const std::string& path) {
  ScriptedLog log;
  log.allocate(log.context("Early", {"App:Start ()"}), 1, 8);
  log.collect();
  for (int index = 0; index < 100'000; ++index) {
    const auto name = [&](const char* prefix, int divisor) {
      return prefix + std::to_string(index / divisor);
    };
    const ContextId context =
        log.context(name("Shop.Item", 2000), {name("Shop.Orders.Generated.Handler:Create", 1),
                                              name("Shop.Router:Route", 100), "App:Main ()"});
    log.allocate(context, 2 + index % 97, 32);
    if (index % 25'000 == 24'999) log.collect();
  }
  log.finish(path);
}

// A collection a second, up to 1.1 MB, with two marks. The last pause is long, and was forced.
void write_marked_log(const std::string& path) {
  constexpr uint64_t kCollections = 150;
  constexpr uint64_t kItemBytes = 7600;
  ScriptedLog log;
  const ContextId context = log.context("Item", {"App:Main ()"});
  for (uint64_t collection = 0; collection < kCollections; ++collection) {
    log.allocate(context, 1, kItemBytes);
    log.collect();
    if (collection == 30) log.add(Mark{31'500'000, "login"});
    if (collection == 90) log.add(Mark{91'500'000, "<b>logout</b>"});
  }
  Collection last;
  last.number = kCollections;
  last.kind = CollectionKind::kMajor;
  last.time_us = kCollections * 1'000'000 + 500;
  last.pause_ns = 900'000'000;
  last.after.allocated_objects = last.after.live_objects = kCollections;
  last.after.allocated_bytes = last.after.live_bytes = kCollections * kItemBytes;
  log.add(last);
  log.add(Reason{kCollections, kExitDumpReason});
  log.abandon(path);
}

// Pauses of 900 ms at 1 s and of 1 ms at 2 s, and at 3 s the shutdown's, of 2 s.
void write_pauses_log(const std::string& path) {
  ScriptedLog log;
  Collection next;
  next.kind = CollectionKind::kMajor;
  for (const uint64_t pause_ms : {900, 1, 2000}) {
    next.time_us += 1'000'000;
    next.pause_ns = pause_ms * 1'000'000;
    log.add(next);
    ++next.number;
  }
  log.add(Reason{2, kShutdownReason});
  log.abandon(path);
}

void expect_real_runs_are_shown(const std::string& browser) {
  record("till.log,dump=exit", {program("Till"), "12"});
  const Outcome compiled =
      run({"mcs", "-debug", "-out:Microsoft.Depot.exe", source_path("tests/browser/Depot.cs")});
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  record("depot.log,dump=exit", {"Microsoft.Depot.exe"});
  write_marked_log("marked.log");
  write_pauses_log("pauses.log");
  expect_browser_tests_pass(browser, {"report_test.RealRun", "view_test"});
}

TEST(Html, WorksInChromium) { expect_real_runs_are_shown("chromium"); }

TEST(Html, WorksInFirefox) { expect_real_runs_are_shown("firefox"); }

TEST(Html, SaysWhatTheCommandsPrint) {
  for (const std::string name : {"History.killed", "UnansweredCalls.killed",
                                 "RawDescriptors.killed", "HealthyWindow.plain"}) {
    std::filesystem::copy(source_path("tests/cases/recorded/" + name + ".log"), ".");
  }
  const Outcome compiled = run({"mcs", "-debug", "-t:library", "-pkg:nunit", "-out:ShelfTests.dll",
                                source_path("tests/browser/ShelfTests.cs")});
  ASSERT_EQ(compiled.status, 0) << compiled.err;
  text_report({"run", "-o", "suite.log", "--", "nunit-console", "ShelfTests.dll"});
  expect_browser_tests_pass("chromium", {"terminal_test"});
}

TEST(Html, ShowsOddLogs) {
  write_hostile_log("hostile.log");
  write_large_log("large.log");
  ScriptedLog().finish("empty.log");
  text_report({"export", "hostile.log", "--format", "v6", "-o", "classic.log"});
  expect_browser_tests_pass("chromium", {"report_test.OddLogs"});
}

TEST(Html, StaysSmallWhenNamesGrowByEscaping) {
  ScriptedLog log;
  for (int index = 0; index < 500; ++index) {
    log.allocate(log.context(std::to_string(index) + std::string(1900, '<')), 1, 16);
  }
  log.finish("out.log");
  const std::string page = text_report({"html", "out.log"});
  EXPECT_LT(page.size(), kMaxPageBytes);
  EXPECT_TRUE(contains(page, "Of 500 types, the "));
}

TEST(Html, SaysSoWhenTheDumpIsDamaged) {
  record("out.log,dump=exit", {program("Till"), "1"});
  const std::string path = json_report({"retained", "out.log"})["file"].text();
  std::string dump = read_file(path);
  dump.replace(dump.size() / 2, 6, "damage");
  write_file(path, dump);
  EXPECT_TRUE(contains(text_report({"html", "out.log"}), "The heap dump was left out: "));
}

TEST(Html, LeavesFilesAloneWhenItFails) {
  ScriptedLog().finish("out.log");
  const std::string log = read_file("out.log");
  EXPECT_EQ(heap_buddy({"html", "out.log", "-o", "out.log"}).status, 2);
  EXPECT_EQ(read_file("out.log"), log);

  write_file("notes.txt", "not a log");
  write_file("report.html", "an earlier report");
  EXPECT_EQ(heap_buddy({"html", "notes.txt", "-o", "report.html"}).status, 2);
  EXPECT_EQ(read_file("report.html"), "an earlier report");
}

}  // namespace
}  // namespace heapbuddy::test
