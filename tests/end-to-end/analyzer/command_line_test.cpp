#include <gtest/gtest.h>

#include <sstream>

#include "tests/support/product.h"
#include "tests/support/refusal.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

// Big: the most bytes. Many: the most objects. System.Xml.Old: the oldest.
void write_small_log(const std::string& path) {
  ScriptedLog log;
  const ContextId big = log.context("Big", {"App:Load (Many)", "App:Main ()"});
  const ContextId many = log.context("Many", {"App:Loop ()", "App:Main ()"});
  const ContextId old = log.context("System.Xml.Old", {"System.Xml.Reader:Read ()", "App:Main ()"});
  log.allocate(old, 2, 32);
  log.allocate(big, 1, 100'000);
  log.collect();
  log.allocate(many, 1000, 16);
  log.release(big, 1, 100'000, 0);
  log.release(many, 1000, 16, 1);
  log.collect(CollectionKind::kMinor);
  log.finish(path);
}

Words types_listed(const Words& arguments) {
  Words types;
  const Value report = json_report(arguments);
  for (const Value& row : report["rows"].list()) types.push_back(row["type"].text());
  return types;
}

TEST(CommandLine, TakesTheClassicOrderAndWords) {
  write_small_log("out.log");
  EXPECT_EQ(types_listed({"out.log", "types"}), (Words{"Big", "Many", "System.Xml.Old"}));
  EXPECT_EQ(types_listed({"out.log", "TYPES", "1", "Count"}), Words{"Many"});
  EXPECT_EQ(types_listed({"out.log", "types", "2", "sorted", "by", "average", "age"}),
            (Words{"System.Xml.Old", "Big"}));
  EXPECT_EQ(types_listed({"out.log", "types", "matching", "system.xml"}), Words{"System.Xml.Old"});
  EXPECT_EQ(types_listed({"out.log", "backtraces", "like", "loop"}), Words{"Many"});
  EXPECT_EQ(types_listed({"out.log", "backtraces", "like", "many"}), Words{"Many"})
      << "a method's arguments are not searched";
  EXPECT_CONTAINS(text_report({"out.log", "types", "1"}), "(skipped 2 types)");
}

TEST(CommandLine, DefaultsToTheSummaryOfOutfile) {
  write_small_log("outfile");
  EXPECT_CONTAINS(text_report({}), "Allocated Objects: 1,003");
  EXPECT_EQ(types_listed({"types", "1"}), Words{"Big"});
}

TEST(CommandLine, GcChoosesTheMoment) {
  write_small_log("out.log");
  const auto live_big = [](const char* moment) {
    return row_where(json_report({"types", "out.log", "--gc", moment}), "type", "Big")["live_bytes"]
        .count();
  };
  EXPECT_EQ(live_big("0"), 100'000U);
  EXPECT_EQ(live_big("peak"), 100'000U);
  EXPECT_EQ(live_big("last"), 0U);
  EXPECT_CONTAINS(text_report({"types", "out.log", "--gc", "1"}), "old garbage");
  EXPECT_TRUE(json_report({"summary", "out.log", "--gc", "0"})["unwind"]["fast"].is_null());
  expect_refusal({"types", "out.log", "--gc", "2"}, "no collection 2; the log has 0 to 1");
  expect_refusal({"types", "out.log", "--gc", "top"}, "'peak' or 'last'");
}

TEST(CommandLine, MistakesGetOneLineAndStatus2) {
  write_small_log("out.log");
  expect_refusal({"typse", "out.log"}, "did you mean 'types'?");
  expect_refusal({"out.log", "histroy"}, "did you mean 'history'?");
  expect_refusal({"types", "out.log", "--jsno"}, "--jsno");
  expect_refusal({"types", "out.log", "matching"}, "needs the text");
  expect_refusal({"types", "out.log", "--sort", "colour"}, "'colour' is not one of");
  expect_refusal({"types", "out.log", "--limit", "many"}, "not a whole number");
  expect_refusal({"types", "out.log", "--json", "--csv"}, "do not go together");
  expect_refusal({"summary", "out.log", "extra"}, "unexpected argument 'extra'");
}

TEST(CommandLine, UnreadableFilesGetOneLineAndStatus2) {
  write_small_log("out.log");
  const std::string whole = read_file("out.log");
  const auto with_byte = [&](size_t offset, char value) {
    return std::string(whole).replace(offset, 1, 1, value);
  };
  write_file("empty.log", "");
  write_file("foreign.log", "This is a text file that is long enough to hold a header.\n");
  write_file("newer.log", with_byte(4, 99));
  write_file("header.log", with_byte(40, 99));
  write_file("record.log", with_byte(kHeaderBytes + 20, '\xff'));
  for (const char* command : {"summary", "history", "types", "backtraces", "churn", "tests"}) {
    expect_refusal({command, "missing.log"}, "missing.log: No such file");
    expect_refusal({command, "."}, "Is a directory");
    expect_refusal({command, "empty.log"}, "is empty");
    expect_refusal({command, "foreign.log"}, "not a heap-buddy log");
    expect_refusal({command, "newer.log"}, "version 99 is newer");
    expect_refusal({command, "header.log"}, "corrupt header");
    expect_refusal({command, "record.log"}, "corrupt record at byte 136");
  }
}

TEST(CommandLine, NeverOverwritesARecording) {
  write_small_log("out.log");
  write_small_log("other.log");
  const std::string before = read_file("out.log");
  expect_refusal({"types", "out.log", "-o", "./out.log"}, "also an input");
  expect_refusal({"types", "other.log", "-o", "out.log"}, "holds a heap-buddy recording");
  EXPECT_EQ(read_file("out.log"), before);
  EXPECT_EQ(text_report({"types", "out.log", "-o", "types.txt"}), "");
  EXPECT_EQ(read_file("types.txt"), text_report({"types", "out.log"}));
}

TEST(CommandLine, NamesStayText) {
  const std::string name = "=cmd|\"x\",\x1b[2J\n\xff";
  ScriptedLog log;
  log.allocate(log.context(name, {name}), 1, 16);
  log.finish("out.log");
  EXPECT_EQ(types_listed({"backtraces", "out.log"}), Words{"=cmd|\"x\",\x1b[2J\n\uFFFD"});
  EXPECT_CONTAINS(text_report({"types", "out.log", "--csv"}),
                  "\n\"'=cmd|\"\"x\"\",\\x1b[2J\\x0a\uFFFD\",1,16,");
  for (const char* command : {"types", "backtraces", "records", "churn"}) {
    EXPECT_LACKS(text_report({command, "out.log"}), "\x1b");
  }
}

TEST(CommandLine, TextFitsTheTerminal) {
  const std::string name = "Start." + std::string(200, 'x') + ".End";
  ScriptedLog log;
  log.allocate(log.context(name, {name + ":Make ()"}), 123'456'789, 4096);
  log.collect();
  log.abandon("out.log");
  for (const char* command : {"summary", "history", "types", "backtraces", "churn", "tests"}) {
    std::istringstream lines(text_report({command, "out.log"}, {"COLUMNS=60"}));
    for (std::string line; std::getline(lines, line);) EXPECT_LE(line.size(), 60U) << line;
  }
  EXPECT_CONTAINS(text_report({"types", "out.log"}, {"COLUMNS=60"}), "\nEnd  ");
  EXPECT_CONTAINS(text_report({"types", "out.log"}, {"COLUMNS=60"}), "  123,456,789  ");
  EXPECT_CONTAINS(text_report({"out.log", "types", "full"}, {"COLUMNS=60"}), name);
}

TEST(CommandLine, ALongNameLeavesAPipedTableAligned) {
  const std::string name =
      "System.Collections.Generic.Dictionary<Shop.Orders.Key,Shop.Orders.Line>";
  ScriptedLog log;
  log.allocate(log.context(name), 77, 32);
  log.allocate(log.context("Row"), 55, 32);
  log.finish("out.log");
  const std::string text = text_report({"types", "out.log"});
  const size_t long_row = text.find("\nDictionary<Key,Line>  ");
  const size_t short_row = text.find("\nRow  ");
  EXPECT_EQ(text.find("77", long_row) - long_row, text.find("55", short_row) - short_row);
  EXPECT_CONTAINS(text, "  " + name + "\nRow");
}

TEST(CommandLine, NotesFollowTheAnswerAndConcernIt) {
  ASSERT_EQ(run({"cp", program("Till"), "."}).status, 0);
  record("out.log", {"Till.exe", "1"});
  for (const char* command : {"backtraces", "tree", "churn"}) {
    const std::string text = text_report({command, "out.log"});
    EXPECT_TRUE(
        text.substr(text.rfind("\n\n")).starts_with("\n\nNote: There are no line numbers for Till"))
        << text;
  }
  for (const char* command : {"summary", "types", "history"}) {
    EXPECT_FALSE(contains(text_report({command, "out.log"}), "line numbers")) << command;
  }
}

TEST(CommandLine, HistoryAndRecordsListWhatHappened) {
  write_small_log("out.log");
  const Value::List events = json_report({"history", "out.log"})["rows"].list();
  ASSERT_EQ(events.size(), 3U);
  EXPECT_EQ(events[1]["freed_bytes"].count(), 116'000U);
  EXPECT_EQ(events[1]["live_bytes"].count(), 64U);
  EXPECT_EQ(events[1]["utc"].text(), "22:13:22");
  EXPECT_EQ(events[2]["event"].text(), "exit");
  EXPECT_EQ(row_where(json_report({"records", "out.log"}), "record", "process")["offset"].count(),
            136U);
  EXPECT_CONTAINS(text_report({"records", "out.log"}), "id=1 name=\"Many\"");
}

TEST(CommandLine, HelpHasExamplesAndThereIsAVersion) {
  EXPECT_CONTAINS(text_report({"--help"}), "mono --profile=heap-buddy:out.log app.exe");
  EXPECT_CONTAINS(text_report({"types", "--help"}), "Examples:\n  heap-buddy types out.log");
  EXPECT_EQ(text_report({"--version"}), PACKAGE_STRING "\n");
}

}  // namespace
}  // namespace heapbuddy::test
