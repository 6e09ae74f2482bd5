#include <gtest/gtest.h>

#include <map>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

// Only x86-64 has them. Mono is asked, since under emulation its processor is not this program's.
bool has_rules_for_throws() {
  return run({"mono", "--version"}).out.find("amd64") != std::string::npos;
}

using Paths = std::map<std::string, uint64_t>;

// Objects by their methods' short names, innermost first.
Paths paths_of(const Value& backtraces, const std::string& type) {
  Paths paths;
  for (const Value& row : backtraces["rows"].list()) {
    if (row["type"].text() != type) continue;
    std::string path;
    for (const Value& frame : row["frames"].list()) {
      const std::string& method = frame["method"].text();
      const size_t start = method.find(':') + 1;
      path += (path.empty() ? "" : " ") + method.substr(start, method.rfind(" (") - start);
    }
    paths[path] += row["allocated_objects"].count();
  }
  return paths;
}

void expect_fast_and_right(const Words& arguments, double min_fast_share) {
  record("out.log,unwind=verify", arguments);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_TRUE(summary["notes"].list().empty()) << "the mark bits agreed with every walk, too";
  const Value& unwind = summary["unwind"];
  EXPECT_EQ(unwind["mismatches"].count(), 0U);
  EXPECT_GE(unwind["fast"].number() / (unwind["fast"].number() + unwind["fallback"].number()),
            min_fast_share);
}

TEST(Backtraces, AgreeWithMonosWalkOnRealPrograms) {
  const std::string tools = "/usr/lib/mono/4.5/";
  expect_fast_and_right(
      {tools + "mcs.exe", "-unsafe", "-out:copy.exe", source_path("tests/programs/Faults.cs")},
      0.99);
  expect_fast_and_right({tools + "ikdasm.exe", tools + "System.Numerics.dll"}, 0.99);
  expect_fast_and_right({tools + "mono-api-info.exe", tools + "System.Xml.Linq.dll"}, 0.99);
}

TEST(Backtraces, AgreeWithMonosWalkBeneathAwkwardFrames) {
  expect_fast_and_right({program("Stacks")}, 0.8);
  expect_fast_and_right({"-O=-aot", program("Stacks")}, 0.8);
}

TEST(Backtraces, AreFastBeneathLargeFramesAndInAThrow) {
  expect_fast_and_right({program("Stacks"), "fast"}, has_rules_for_throws() ? 0.995 : 0.3);
  const Value fast = json_report({"backtraces", "out.log"});
  EXPECT_EQ(paths_of(fast, "InLargeFrame"), (Paths{{"WithLargeFrame Main", 1000}}));
  EXPECT_EQ(paths_of(fast, "InHugeFrame"), (Paths{{"WithHugeFrame Main", 1000}}));

  record("out.log,unwind=runtime", {program("Stacks"), "fast"});
  const Value runtime = json_report({"backtraces", "out.log"});
  for (const char* type : {"AfterThrow", "System.TimeoutException", "System.IntPtr[]"}) {
    EXPECT_EQ(paths_of(fast, type), paths_of(runtime, type)) << type;
    EXPECT_GE(paths_of(fast, type).size(), 2U) << type;
  }
}

TEST(Backtraces, AreFastOnTheThreadPool) {
  expect_fast_and_right({program("Server"), "pool"}, 0.995);
  const Value types = json_report({"types", "out.log"});
  EXPECT_EQ(row_where(types, "type", "OnPool[]")["allocated_objects"].count(), 10'000U);
  EXPECT_EQ(row_where(types, "type", "AfterAwait[]")["allocated_objects"].count(), 10'000U);
  EXPECT_EQ(row_where(types, "type", "OnTimer[]")["allocated_objects"].count(), 1000U);
}

TEST(Backtraces, AreFastInAnotherDomainAndReachItsCaller) {
  expect_fast_and_right({program("Server"), "domain"}, 0.995);
  const Value row = row_where(json_report({"backtraces", "out.log"}), "type", "InOtherDomain[]");
  EXPECT_EQ(row["allocated_objects"].count(), 10'000U);
  EXPECT_EQ(row["frames"].list().back()["line"].count(), line_of("Server", "// into the plugin"));
}

TEST(Backtraces, StayFastInCodeThatIsFirstSeenPastTheCap) {
  record("out.log,max-contexts=20", {program("Server"), "domain"});
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_GT(summary["overflow_objects"].count(), 10'000U);
  EXPECT_LT(summary["unwind"]["fallback"].count(), 100U);
}

TEST(Backtraces, PassThroughADomainThatCallsBack) {
  expect_fast_and_right({program("Server"), "callback"}, 0.995);
  const Paths paths = paths_of(json_report({"backtraces", "out.log"}), "BackInRoot[]");
  ASSERT_EQ(paths.size(), 1U);
  EXPECT_EQ(paths.begin()->second, 1000U);
  EXPECT_CONTAINS(paths.begin()->first, " CallBack ");
  EXPECT_TRUE(paths.begin()->first.ends_with(" Main")) << paths.begin()->first;
}

class AwkwardFrames : public testing::TestWithParam<const char*> {};

TEST_P(AwkwardFrames, GiveTheRightMethods) {
  record(std::string("out.log,unwind=") + GetParam(), {program("Stacks")});
  const Value report = json_report({"backtraces", "out.log"});
  EXPECT_EQ(paths_of(report, "InStackalloc"), (Paths{{"WithStackalloc Main", 100}}));
  EXPECT_EQ(paths_of(report, "InLargeFrame"), (Paths{{"WithLargeFrame Main", 100}}));
  EXPECT_EQ(paths_of(report, "InFinally"),
            (Paths{{"FinallyHelper InnerFinally OuterFinally Exceptions Main", 100},
                   {"FinallyHelper OuterFinally Exceptions Main", 100}}));
  EXPECT_EQ(paths_of(report, "InFilter"), (Paths{{"Filter Exceptions Main", 50}}));
  EXPECT_EQ(paths_of(report, "AfterFault"), (Paths{{"Exceptions Main", 100}}));
  EXPECT_EQ(paths_of(report, "InCallback"), (Paths{{"Compare Callbacks Main", 100}}));
  EXPECT_EQ(paths_of(report, "InDynamic"), (Paths{{"Dynamic0 Dynamic Main", 250},
                                                  {"Dynamic1 Dynamic Main", 250},
                                                  {"Dynamic2 Dynamic Main", 250},
                                                  {"Dynamic3 Dynamic Main", 250}}));
  const Paths constructors = paths_of(report, "InStaticConstructor");
  ASSERT_EQ(constructors.size(), 1U);
  EXPECT_TRUE(constructors.begin()->first.starts_with(".cctor") &&
              constructors.begin()->first.ends_with("Main"));
  EXPECT_EQ(row_where(report, "type", "Branch")["allocated_objects"].count(), 8191U)
      << "recursion folds";

  const Value generic =
      json_report({"backtraces", "out.log", "--match", "InGeneric"})["rows"].list().at(0);
  EXPECT_EQ(generic["frames"].list().at(0)["line"].count(), line_of("Stacks", "// generic"));
  const Value unwind = json_report({"summary", "out.log"})["unwind"];
  EXPECT_EQ(unwind["fast"].count() == 0, GetParam() == std::string("runtime"));
  EXPECT_EQ(unwind["mismatches"].count(), 0U);
}

TEST_P(AwkwardFrames, GiveEachDomainTheLinesOfItsOwnCode) {
  record(std::string("out.log,unwind=") + GetParam(), {program("Server"), "both"});
  const Value report = json_report({"backtraces", "out.log", "--match", "InEither"});
  std::map<uint64_t, uint64_t> objects_by_line;
  for (const Value& row : report["rows"].list()) {
    objects_by_line[row["frames"].list().at(0)["line"].count()] += row["allocated_objects"].count();
  }
  EXPECT_EQ(objects_by_line,
            (std::map<uint64_t, uint64_t>{{line_of("Server", "// in the root"), 1},
                                          {line_of("Server", "// in the plugin"), 2}}));
}

INSTANTIATE_TEST_SUITE_P(Unwinders, AwkwardFrames, testing::Values("fast", "runtime"));

TEST(Backtraces, TheInterpreterGivesMethodsThroughExceptions) {
  record("out.log", {"--interpreter", program("Stacks")});
  const Value report = json_report({"backtraces", "out.log"});
  EXPECT_EQ(paths_of(report, "InFinally"),
            (Paths{{"FinallyHelper InnerFinally OuterFinally Exceptions Main", 100},
                   {"FinallyHelper OuterFinally Exceptions Main", 100}}));
  EXPECT_EQ(paths_of(report, "AfterFault"), (Paths{{"Exceptions Main", 100}}));
  EXPECT_EQ(paths_of(report, "InCallback"), (Paths{{"Compare Callbacks Main", 100}}));
}

TEST(Backtraces, DepthKeepsTheInnermostFramesAndSaysSo) {
  record("out.log,depth=2", {program("Stacks")});
  const Value report = json_report({"backtraces", "out.log"});
  EXPECT_EQ(paths_of(report, "InCallback"), (Paths{{"Compare Callbacks", 100}}));
  EXPECT_TRUE(row_where(report, "type", "InCallback")["truncated"].truth());
  EXPECT_FALSE(row_where(report, "type", "InStackalloc")["truncated"].truth());
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "past the depth limit");
}

Value innermost_frame_of_aged() {
  return json_report({"backtraces", "out.log", "--match", "Aged", "--sort", "count"})["rows"]
      .list()
      .at(0)["frames"]
      .list()
      .at(0);
}

TEST(Backtraces, LinesCanBeTurnedOffAndSurviveTheDebugFlag) {
  record("out.log,lines=off", {program("Ages")});
  EXPECT_TRUE(innermost_frame_of_aged()["file"].is_null());
  record("out.log", {"--debug", program("Ages")});
  EXPECT_EQ(innermost_frame_of_aged()["line"].count(), line_of("Ages", "new Aged ()"));
}

}  // namespace
}  // namespace heapbuddy::test
