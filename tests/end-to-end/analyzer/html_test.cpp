#include <gtest/gtest.h>

#include "tests/support/product.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

constexpr size_t kMaxPageBytes = 10'000'000;

// Runs a class of tests/browser/report_test.py on the logs in the current folder.
void expect_browser_tests_pass(const std::string& test_class) {
  const Outcome outcome =
      run({"/usr/bin/python3", "-B", source_path("tests/browser/report_test.py"), test_class},
          {"HEAP_BUDDY=" + analyzer_path()});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

// Sampled, killed and leaking, with markup in every name.
void write_hostile_log(const std::string& path) {
  const std::string markup = "</script><img src=x onerror=alert(1)><!--<script>";
  Process process = ScriptedLog::usual_process();
  process.command_line = markup;
  process.sample_bytes = 1024;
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

TEST(Html, ShowsARealRun) {
  record("till.log,dump=exit", {program("Till"), "12"});
  expect_browser_tests_pass("RealRun");
}

TEST(Html, ShowsOddLogs) {
  write_hostile_log("hostile.log");
  write_large_log("large.log");
  ScriptedLog().finish("empty.log");
  text_report({"export", "hostile.log", "--format", "v6", "-o", "classic.log"});
  expect_browser_tests_pass("OddLogs");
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
