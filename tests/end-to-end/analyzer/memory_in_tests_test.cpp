// HeapBuddy.dll, and the command `tests`.

#include <gtest/gtest.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <string>
#include <utility>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

using Outcomes = std::map<std::string, std::string>;

// What Assertions.exe printed for each check.
Outcomes outcomes_of(const Outcome& ran) {
  EXPECT_EQ(ran.status, 0) << ran.out << ran.err;
  Outcomes outcomes;
  const std::string text = "\n" + ran.out;
  for (size_t start = text.find("\n["); start != std::string::npos;) {
    const size_t name_end = text.find("] ", start);
    const size_t end = text.find("\n[", name_end);
    outcomes[text.substr(start + 2, name_end - start - 2)] =
        text.substr(name_end + 2, std::min(end, text.size() - 1) - name_end - 2);
    start = end;
  }
  return outcomes;
}

std::string at(const std::string& marker) {
  return "Assertions.cs:" + std::to_string(line_of("Assertions", marker));
}

void expect_exact_measurements(const Outcomes& all, bool has_lines) {
  const auto place = [&](const char* marker) { return has_lines ? "  " + at(marker) : ""; };
  const std::string lines =
      "1,001 objects (124,032 bytes):\n  1 System.Byte[] (100,032 bytes), at Assertions.Allocate" +
      place("the buffer") + "\n  1,000 Item (24,000 bytes), at Assertions.Allocate" +
      place("the items");
  EXPECT_EQ(all.at("lines"), lines);
  EXPECT_EQ(all.at("failure"),
            "HeapAssertionException: Expected no allocations, but there were " + lines);
  EXPECT_EQ(all.at("first call"), "passes");
  EXPECT_EQ(all.at("strings"), "2 352");
  EXPECT_EQ(all.at("interned"), "True");
  EXPECT_EQ(all.at("nested"), "1002 124056");
  EXPECT_EQ(all.at("throws"), "TimeoutException: its own");
  EXPECT_EQ(all.at("after"), "0 0");
  EXPECT_CONTAINS(all.at("null"), "ArgumentNullException");
}

void expect_true_holders(const Outcomes& all) {
  for (const char* name : {"dropped", "stale local", "beside a live local", "task", "finalizer",
                           "dead one of two", "disposed timer"}) {
    EXPECT_EQ(all.at(name), "passes") << name;
  }
  EXPECT_EQ(all.at("threads started"), "0");
  EXPECT_EQ(all.at("stale word"), "passes, though alive");
  for (const auto& [name, path] : std::multimap<std::string, std::string>{
           {"event", "static Assertions.Tick -> Action.m_target\n"},
           {"closure", "static Assertions.Tick -> Action.m_target -> "},
           {"closure", "(closure).item\n"},
           {"dictionary", "static Assertions.Registry -> Dictionary<Int32,Item>[*].value\n"},
           {"thread static",
            "thread static Assertions.perThread -> Owner.Items -> List<Item>[*]\n"},
           {"chain", "static Assertions.chain -> (Item.Next)+\n"},
           {"local owner", "(conservative) -> Owner.Items -> List<Item>[*]\n"},
           {"live local", "(conservative)\n"},
           {"live one of two", "(conservative)\n"},
           {"local array", "(conservative) -> Item[*]\n"},
           {"blocked task", "stack of \"Thread Pool Worker\" (conservative)"},
           {"among starting threads", "stack of \"Parked\" (conservative)"},
           {"blocked thread", "stack of \"Parked\" (conservative)"}}) {
    EXPECT_CONTAINS(all.at(name), "HeapAssertionException: Expected the Item to be collected");
    EXPECT_CONTAINS(all.at(name) + "\n", path);
  }
}

Words every_mono() {
  const char* const extra = std::getenv("MONO_EXTRA");
  return extra != nullptr && *extra != '\0' ? Words{"mono", extra} : Words{"mono"};
}

Outcomes run_assertions(const std::string& keys, const Words& options = {},
                        const std::string& mono = "mono") {
  return outcomes_of(
      run(profiled("out.log,quiet=on" + keys, options + Words{program("Assertions"), "all"}, mono),
          module_environment()));
}

TEST(Assertions, AreExactAndNameTheHolder) {
  const Outcomes all = outcomes_of(record("out.log", {program("Assertions"), "all"}));
  expect_exact_measurements(all, true);
  expect_true_holders(all);
  EXPECT_CONTAINS(all.at("event"), "allocated at  Assertions.Make  " + at("the target"));
  EXPECT_EQ(all.at("recording"), "True");
  EXPECT_CONTAINS(text_report({"records", "out.log"}), "name=\"caf\u00e9\"");

  const std::string dump = all.at("snapshot");
  EXPECT_TRUE(std::filesystem::equivalent(dump, "out.log.1.heap"));
  const std::string why = text_report({"why", "Item", dump, "--all"});
  EXPECT_CONTAINS(why, "static Assertions.Tick -> Action.m_target -> Collecting (closure).item");
  EXPECT_CONTAINS(why, "static Assertions.Registry -> Dictionary<Int32,Item>[*].value");
}

TEST(Assertions, StayExactWhenSampled) {
  const Outcomes all = run_assertions(",sample=1M,holders=off");
  expect_exact_measurements(all, true);
  expect_true_holders(all);
}

TEST(Assertions, WorkOnBoehm) {
  const Outcomes all = run_assertions("", {}, "mono-boehm");
  expect_exact_measurements(all, true);
  expect_true_holders(all);
}

// Mono 6.12 does not report its interpreter's variables as roots.
TEST(Assertions, WorkUnderTheInterpreter) {
  for (const std::string& mono : every_mono()) {
    SCOPED_TRACE(mono);
    const Outcomes all = run_assertions("", {"--interpreter"}, mono);
    expect_exact_measurements(all, false);
    expect_true_holders(all);
    EXPECT_CONTAINS(text_report({"why", "Local", all.at("snapshot")}), "(conservative)");
  }
}

// Roslyn comes with Mono 6.12.
TEST(Assertions, WorkInOptimisedCode) {
  std::filesystem::copy(build_path("HeapBuddy.dll"), ".");
  for (const std::filesystem::path mono : every_mono()) {
    const Words compiler = mono == "mono" ? Words{"mcs", "-debug"}
                                          : Words{mono.parent_path() / "csc", "-debug:portable"};
    SCOPED_TRACE(compiler.front());
    ASSERT_EQ(run(compiler + Words{"-optimize", "-unsafe", "-r:HeapBuddy.dll", "-out:Fast.exe",
                                   source_path("tests/programs/Assertions.cs")})
                  .status,
              0);
    expect_true_holders(outcomes_of(record("out.log", {"Fast.exe", "collect"})));
    std::filesystem::remove("Fast.exe.mdb");
  }
}

TEST(Assertions, WorkInHosts) {
  expect_true_holders(outcomes_of(run({build_path("embedding-host"), "plain", "heap-buddy:out.log",
                                       program("Assertions"), "collect"},
                                      module_environment())));
  expect_exact_measurements(
      outcomes_of(run({build_path("private-host"), "unity", "libmonosgen-2.0.so.1",
                       program("Assertions"), "measure"},
                      module_environment() + Words{"MONO_PROFILE=heap-buddy:out.log"})),
      true);
}

TEST(Assertions, NeverPassUnmeasured) {
  const Outcomes all = outcomes_of(run({"mono", program("Assertions"), "all"}));
  EXPECT_EQ(all.at("recording"), "False");
  EXPECT_EQ(all.at("mark"), "passes");
  EXPECT_EQ(all.at("snapshot"), "no dump");
  for (const char* name : {"lines", "failure", "first call", "dropped", "event"}) {
    EXPECT_CONTAINS(all.at(name), "InvalidOperationException: Nothing was measured");
    EXPECT_CONTAINS(all.at(name), "heap-buddy run");
  }
}

void record_suite(const Words& options, const Words& runner_options = {}) {
  std::filesystem::copy(build_path("HeapBuddy.dll"), ".");
  const Outcome built =
      run({"mcs", "-debug", "-warnaserror", "-t:library", "-pkg:nunit", "-pkg:heap-buddy",
           "-out:Suite.dll", source_path("tests/programs/Suite.cs")},
          {"PKG_CONFIG_PATH=" + build_path("")});
  ASSERT_EQ(built.status, 0) << built.err;
  const Outcome ran = heap_buddy(Words{"run", "-o", "out.log"} + options +
                                 Words{"--", "nunit-console", "Suite.dll"} + runner_options);
  ASSERT_EQ(ran.status, 0) << ran.out << ran.err;
}

void expect_only_the_leaks(const Value& report) {
  EXPECT_EQ(report["tests"].count(), 21);
  uint64_t previous = UINT64_MAX;
  for (const Value& row : report["rows"].list()) {
    const uint64_t retained = row["retained_bytes"].count();
    EXPECT_EQ(retained != 0, contains(row["test"].text(), ".Leaks")) << row["test"].text();
    EXPECT_EQ(row["held_by"].is_null(), retained == 0);
    EXPECT_LE(retained, std::exchange(previous, retained));
  }
  // An importer, its array, and ten orders.
  const Value leak = row_where(report, "test", "Shop.Imports.Leaks3");
  EXPECT_EQ(leak["retained_bytes"].count(), 24 + 112 + 10 * 24);
  EXPECT_EQ(leak["held_by"].text(), "static Shop.Importer.open -> List<Importer>[*]");
}

TEST(Tests, SaysWhichTestsLeakAndWhatHoldsIt) {
  ASSERT_NO_FATAL_FAILURE(record_suite({}));
  const Value report = json_report({"tests", "out.log"});
  expect_only_the_leaks(report);
  const auto row = [&](const std::string& name) {
    return row_where(report, "test", "Shop." + name);
  };
  EXPECT_EQ(row("Careless.LeaksOnAnotherThread")["retained_bytes"].count(), 40'032);
  EXPECT_EQ(row("Careless.LeaksIntoTheFramework")["retained_bytes"].count(), 30'032);
  EXPECT_EQ(row("Careless.LeaksALazyValue")["retained_bytes"].count() / 1000, 20);
  EXPECT_EQ(row("Careless.LeaksAFewBytes")["retained_bytes"].count(), 40);
  EXPECT_EQ(row("Generic.LeaksForEachType")["retained_bytes"].count(), 72 + 112);
  EXPECT_TRUE(row("Careless.LeaksInSetUp")["is_fixture"].truth());
  EXPECT_GT(row("Healthy.HandsWorkToThePool")["allocated_bytes"].count(), 3'000'000);
  EXPECT_GT(row("Healthy.Awaits")["allocated_bytes"].count(), 2'000'000);
  EXPECT_GT(row("Healthy.Serializes")["cached_bytes"].count(), 10'000);

  const std::string text = text_report({"tests", "out.log", "--match", "Imports"});
  EXPECT_CONTAINS(text, "held by       static Shop.Importer.open");
  EXPECT_LACKS(text, "Healthy");
  EXPECT_CONTAINS(text_report({"tests", "out.log", "--csv", "--sort", "allocated", "--limit", "1"}),
                  "held_by\nShop.Healthy.HandsWorkToThePool,");
  EXPECT_CONTAINS(heap_buddy({"tests", "out.log", "--sort", "speed"}).err, "is not one of");
}

TEST(Tests, NeedsNoAppDomain) {
  ASSERT_NO_FATAL_FAILURE(record_suite({}, {"-domain=None"}));
  expect_only_the_leaks(json_report({"tests", "out.log"}));
}

TEST(Tests, GivesNoAllClearWithoutACensus) {
  ASSERT_NO_FATAL_FAILURE(record_suite({"--holders", "off"}, {"-run=Shop.Imports"}));
  const Value row = row_where(json_report({"tests", "out.log"}), "test", "Shop.Imports.Leaks3");
  EXPECT_EQ(row["allocated_bytes"].count(), 376);
  EXPECT_TRUE(row["retained_bytes"].is_null());
  const std::string text = text_report({"tests", "out.log"});
  EXPECT_CONTAINS(text, "no holder census");
  EXPECT_LACKS(text, "None left");

  EXPECT_CONTAINS(text_report({"tests", source_path("tests/data/version8.log")}),
                  "The log has no tests.");
}

}  // namespace
}  // namespace heapbuddy::test
