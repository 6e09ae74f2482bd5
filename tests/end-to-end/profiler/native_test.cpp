#include <gtest/gtest.h>

#include <array>
#include <csignal>
#include <regex>
#include <set>
#include <string>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kMegabyte = 1 << 20;
constexpr uint64_t kFamilyBytes = 4096 + 128 + 64 + 1024 + 256 + 512 + 40 + 6;

void record_natives(const std::string& scenario, const Words& environment = {}) {
  record("out.log,native=on,dump=exit", {program("Natives"), scenario}, environment);
}

// The sum of a figure over the native backtraces that have a frame of that name.
uint64_t native(const std::string& match, const std::string& key) {
  uint64_t sum = 0;
  const Value report = json_report({"backtraces", "out.log", "--native", "--match", match});
  for (const Value& row : report["rows"].list()) {
    sum += row["type"].text().ends_with("Mono runtime") ? 0 : row[key].count();
  }
  return sum;
}

void expect_planted_counts() {
  EXPECT_EQ(native("plant_family", "live_objects"), 100 * 8);
  EXPECT_EQ(native("plant_family", "live_bytes"), 100 * kFamilyBytes);
  EXPECT_EQ(native("plant_family", "allocated_bytes"), 100 * (kFamilyBytes + 100 + 999 + 777));
  EXPECT_EQ(native("plant_mappings", "live_bytes"), 3 * kMegabyte);
  const Value library =
      row_where(json_report({"types", "out.log", "--native"}), "type", "malloc by libplanted.so");
  // libc keeps a few blocks for each thread that the library started.
  EXPECT_NEAR(library["live_bytes"].number(), 100 * kFamilyBytes + 4 * 10 * 48 + 1000, 1000);
}

Value only_cause(const std::string& kind) {
  const Value causes = growing_causes();
  EXPECT_EQ(causes["rows"].list().size(), 1);
  return row_where(causes, "kind", kind);
}

uint64_t own_line(const Value& cause) { return cause["own_frames"].list().at(0)["line"].count(); }

double part_growth(const std::string& part) {
  return row_where(json_report({"memory", "out.log"}), "part", part)["growth_bytes"].number();
}

TEST(Native, CountsWhatWasPlantedAndLeavesTheManagedFiguresAlone) {
  record("plain.log,dump=exit", {program("Natives"), "planted"});
  record_natives("planted");
  expect_planted_counts();
  EXPECT_EQ(native("Natives:Direct", "live_bytes"), 50 * 300);
  EXPECT_EQ(native("Natives:Texts", "live_bytes"), 70 * 10);
  for (const char* key : {"types", "backtraces"}) {
    EXPECT_NEAR(json_report({"summary", "out.log"})[key].number(),
                json_report({"summary", "plain.log"})[key].number(), 2);
  }
  EXPECT_EQ(allocated("Marker"), 1000);

  const Value frames = json_report({"backtraces", "out.log", "--native", "--match", "plant_family",
                                    "--limit", "1"})["rows"]
                           .list()
                           .at(0)["frames"];
  EXPECT_EQ(frames.list().at(0)["method"].text(), "libplanted.so!plant_family");
  EXPECT_EQ(frames.list().at(1)["line"].count(), line_of("Natives", "line:family"));
  EXPECT_CONTAINS(text_report({"tree", "out.log", "--native"}), "plant_mappings");
  EXPECT_CONTAINS(text_report({"export", "out.log", "--native", "--format", "folded"}),
                  "libplanted.so!plant_family");
  EXPECT_CONTAINS(text_report({"export", "out.log", "--native", "--format", "massif"}),
                  "mem_heap_B=");
  EXPECT_CONTAINS(heap_buddy({"types", "plain.log", "--native"}).err, "add native=on");
}

TEST(Native, CountsTheSameBeneathJemallocAndBoehm) {
  record_natives("planted", {"LD_PRELOAD=libjemalloc.so.2"});
  expect_planted_counts();
  ASSERT_EQ(run(profiled("out.log,native=on", {program("Natives"), "planted"}, "mono-boehm"),
                module_environment())
                .status,
            0);
  expect_planted_counts();
}

TEST(Native, CountsOnceWhatAnAllocatorServesWithoutMalloc) {
  for (const std::string allocator :
       {"", "libjemalloc.so.2", "libmimalloc.so", "libtcmalloc_minimal.so.4"}) {
    SCOPED_TRACE(allocator);
    EXPECT_LACKS(
        record("out.log,native=on", {program("Natives"), "extensions"}, {"LD_PRELOAD=" + allocator})
            .err,
        "cannot be preloaded");
    EXPECT_EQ(native("plant_extensions", "live_bytes"), 256 + 512 + 400 + 4);
    EXPECT_EQ(native("plant_extensions", "allocated_objects"), 6);
  }
}

TEST(Native, AgreesWithValgrind) {
  record_natives("planted");
  const Outcome peer =
      run({"valgrind", "--tool=memcheck", "--undef-value-errors=no", "--leak-check=full",
           "--show-leak-kinds=all", "--smc-check=all-non-file", "--keep-debuginfo=yes",
           "--num-callers=4", "mono", program("Natives"), "planted"},
          module_environment());
  const std::regex record(
      R"((?:^|\n)==\d+== ([\d,]+) bytes in [\d,]+ blocks are .*((?:\n==\d+== +(?:at|by) .*)+))");
  uint64_t bytes = 0;
  for (std::sregex_iterator one(peer.err.begin(), peer.err.end(), record), end; one != end; ++one) {
    if (contains((*one)[2].str(), "plant_family")) {
      bytes += std::stoull(std::regex_replace((*one)[1].str(), std::regex(","), ""));
    }
  }
  EXPECT_EQ(native("plant_family", "live_bytes"), bytes);
}

TEST(Native, SamplesBlocksThatComeTooFastAndSaysSo) {
  record_natives("many");
  EXPECT_NEAR(native("plant_many", "allocated_objects"), 3'000'000, 100'000);
  EXPECT_NEAR(native("plant_many", "live_objects"), 30'000, 9'000);
  EXPECT_CONTAINS(json_report({"types", "out.log", "--native"})["notes"].list().at(0).text(),
                  "came so fast");
}

TEST(Native, LeavesErrnoThreadsAndForkAsTheyAre) {
  record_natives("behaviour");
  EXPECT_GE(native("check_behaviour", "live_objects"), 1) << "the block whose realloc failed";
  EXPECT_EQ(native("plant_many", "allocated_objects"), 0) << "the child's";
  for (const char* suspend : {"hybrid", "preemptive", "coop"}) {
    record_natives("race", {std::string("MONO_THREADS_SUSPEND=") + suspend});
    EXPECT_EQ(native("plant_many", "live_objects"), 15 * 50);
  }
}

// The program fails if the plugin gets libc's malloc.
TEST(Native, LeavesTheLoadersLocksAndAPluginsAllocatorAlone) {
  Child child(profiled("out.log,native=on", {program("Natives"), "loader"}), module_environment());
  EXPECT_EQ(child.wait(30s).status, 0);
  EXPECT_EQ(allocated("Marker"), 1000);
}

TEST(Native, FollowsGivenStacksStoredPointersAndLibrariesThatOthersLoad) {
  record_natives("unusual");
  EXPECT_EQ(row_where(json_report({"types", "out.log", "--native"}), "type",
                      "mmap by libplanted.so")["live_bytes"]
                .count(),
            kMegabyte);
  EXPECT_EQ(native("^libplanted.so!free_through_stored_pointer", "allocated_bytes"), 1000);
  EXPECT_EQ(native("^libplanted.so!free_through_stored_pointer", "live_bytes"), 0);
  EXPECT_GT(
      native("libxml2", "allocated_objects") + native("unloaded library", "allocated_objects"), 10);
}

TEST(Native, ALeakIsACauseAndAPartOfRss) {
  record_natives("leaks");
  const Value cause = only_cause("native");
  EXPECT_EQ(cause["growth_bytes"].count(), 400 * 100'000);
  EXPECT_EQ(own_line(cause), line_of("Natives", "line:touched"));

  const Value memory = json_report({"memory", "out.log"});
  const Value& largest = memory["rows"].list().at(0);
  EXPECT_EQ(largest["part"].text(), "native blocks: Marshal");
  EXPECT_NEAR(largest["growth_bytes"].number(), 400 * 100'000, 200'000);
  uint64_t sum = memory["unexplained_bytes"].count();
  EXPECT_LT(sum * 10, memory["rss_bytes"].count());
  for (const Value& row : memory["rows"].list()) sum += row["bytes"].count();
  EXPECT_EQ(sum, memory["rss_bytes"].count());
  for (const Words& command :
       {Words{"summary"}, Words{"graph"}, Words{"top", "--once"}, Words{"html"}}) {
    EXPECT_CONTAINS(text_report(command + Words{"out.log"}), "Marshal");
  }
  EXPECT_EQ(json_report({"summary", "out.log"})["profiler_bytes"].count(),
            row_where(memory, "part", "heap-buddy itself")["bytes"].count());
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-rss", "40M"}).status, 1);
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-rss", "400M"}).status, 0);
  EXPECT_EQ(heap_buddy({"check", "out.log", "--no-leaks", "--match", "Touched"}).status, 1);
}

TEST(Native, ALeakKeepsItsLinePastTheCapOnSites) {
  record_natives("sites");
  const Value causes = growing_causes();
  for (const auto& [library, marker] :
       {std::pair("Marshal", "line:touched"), std::pair("libc", "line:late")}) {
    const Value cause = row_where(causes, "type", std::string("native blocks from ") + library);
    EXPECT_EQ(cause["objects"].count(), 100);
    EXPECT_EQ(own_line(cause), line_of("Natives", marker));
  }
}

TEST(Native, SharedAnonymousMemoryIsNoFile) {
  record_natives("shared");
  EXPECT_NEAR(part_growth("native blocks: libplanted.so"), 100 * (128 << 10), 200'000);
}

TEST(Native, DroppedDynamicMethodsCountWithTheirMetadata) {
  record_natives("compiles");
  const Value cause = only_cause("assemblies");
  EXPECT_EQ(own_line(cause), line_of("Natives", "line:compile"));
  EXPECT_LE(cause["objects"].count(), 6000);
  EXPECT_GE(cause["objects"].count(), 5900);
  EXPECT_CONTAINS(cause["advice"].text(), "The delegates are gone");
  const double kept = part_growth("metadata kept only while profiled");
  const double all = kept + part_growth("JIT code and runtime metadata");
  EXPECT_NEAR(cause["growth_bytes"].number(), all, all / 2);
  EXPECT_NEAR(cause["profiler_bytes"].number(), kept, kept / 5);
}

TEST(Native, OnlyResidentPagesCount) {
  record_natives("planted");
  const Value part =
      row_where(json_report({"memory", "out.log"}), "part", "native blocks: libplanted.so");
  EXPECT_NEAR(part["bytes"].number(), kMegabyte + 100 * kFamilyBytes, 150'000);
}

TEST(Native, AKilledRunHasItsLeakAndItsPeak) {
  Child child(profiled("out.log,native=on", {program("Natives"), "waits"}), module_environment());
  child.await_output("full");
  ASSERT_TRUE(eventually([] { return native("Touched", "live_objects") == 100; }));
  child.send_signal(SIGKILL);
  child.wait();
  EXPECT_EQ(only_cause("native")["objects"].count(), 100);
  EXPECT_GT(json_report({"memory", "out.log"})["peak_rss_bytes"].count(), 100 * 100'000);
}

TEST(Native, WhatOnlyAFinalizerFreesIsUndisposed) {
  record_natives("undisposed");
  const Value cause = only_cause("undisposed");
  EXPECT_EQ(cause["type"].text(), "Wrapper");
  EXPECT_EQ(cause["objects"].count(), 100);
  EXPECT_GE(cause["peak_bytes"].count(), kMegabyte);
}

TEST(Native, HandlesAndThreadsAreNamedByWhereTheyWereCreated) {
  record_natives("counted");
  const Value causes = growing_causes();
  EXPECT_EQ(causes["rows"].list().size(), 2);
  const Value handles = row_where(causes, "kind", "gc_handles");
  EXPECT_EQ(handles["objects"].count(), 100);
  EXPECT_EQ(own_line(handles), line_of("Natives", "line:handle"));
  const Value threads = row_where(causes, "kind", "threads");
  EXPECT_EQ(threads["objects"].count(), 100);
  EXPECT_EQ(own_line(threads), line_of("Natives", "line:thread"));
}

TEST(Native, ANativeThreadCountsUntilItIsJoinedOrDetached) {
  record_natives("threads");
  const Value causes = growing_causes();
  std::set<uint64_t> lines;
  for (const Value& cause : causes["rows"].list()) {
    EXPECT_EQ(cause["kind"].text(), "threads");
    EXPECT_EQ(cause["objects"].count(), 100);
    lines.insert(own_line(cause));
  }
  EXPECT_EQ(lines, std::set({line_of("Natives", "line:unjoined"), line_of("Natives", "line:c11")}));
}

TEST(Native, ABlockedFinalizerIsNamedWithItsLine) {
  Child child(profiled("out.log,native=on", {program("Natives"), "stuck"}), module_environment());
  child.await_output("full");
  ASSERT_TRUE(eventually([] {
    return json_report({"leaks", "out.log"})["verdict"].text() == "leak";
  }));
  const Value cause = only_cause("finalizer_blocked");
  EXPECT_EQ(cause["type"].text(), "Stuck");
  EXPECT_EQ(cause["finalizer"]["line"].count(), line_of("Natives", "line:stuck"));
}

}  // namespace
}  // namespace heapbuddy::test
