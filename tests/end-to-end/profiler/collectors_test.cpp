// The collectors' less usual modes, and what the module's tables cost under them.

#include <gtest/gtest.h>
#include <unistd.h>

#include <sstream>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

Words trouble(const std::string& name) { return {program("Troubles"), name}; }

TEST(Boehm, IncrementalCollectionsAreAllRecorded) {
  const Outcome outcome = run(profiled("out.log,quiet=on", trouble("Churn"), "mono-boehm"),
                              module_environment() + Words{"GC_ENABLE_INCREMENTAL=1"});
  EXPECT_LACKS(outcome.err, "heap-buddy");
  const Value summary = json_report({"summary", "out.log"});
  // Boehm's first comes before Mono listens, and Mono's last after the program has counted.
  EXPECT_NEAR(summary["gcs"].number(), std::stod(outcome.out), 3);
  EXPECT_LE(summary["peak_live_bytes"].count(), summary["heap_bytes"].count());
  EXPECT_EQ(allocated("Marker"), 3'000'000U);
  EXPECT_NEAR(live("Marker"), 3000, 20) << "Boehm is conservative";
}

TEST(Boehm, ForcedCollectionsDoNotHangAnIdleProgram) {
  Child child(profiled("out.log,collect-every=50ms", trouble("Idle"), "mono-boehm"),
              module_environment());
  EXPECT_EQ(child.wait(60s).status, 0);
  EXPECT_GT(json_report({"gcstats", "out.log", "--match", "collect-every"})["gcs"].count(), 0U);
}

TEST(Sgen, CountsStayExactWhereRootsAreMany) {
  for (const std::string mode :
       {"", "minor=split", "major=marksweep", "minor=simple-par,major=marksweep-conc-par"}) {
    const Outcome outcome =
        record("out.log,quiet=on,dump=exit", trouble("ManyRoots"), {"MONO_GC_PARAMS=" + mode});
    EXPECT_LACKS(outcome.err, "heap-buddy") << mode;
    EXPECT_EQ(allocated("Marker"), 404'000U) << mode;
    EXPECT_NEAR(live("Marker"), 4000, 2) << mode;
    EXPECT_EQ(json_report({"why", "out.log", "Marker"})["rows"].list().at(0)["objects"].count(),
              4000U)
        << mode;
  }
}

TEST(Sgen, AnOverflowWhereRootsAreManyIsFollowed) {
  const Outcome outcome = record("out.log,quiet=on", trouble("ManyRootsOverflow"),
                                 {"MONO_GC_PARAMS=major=marksweep,max-heap-size=48m,minor=split"});
  EXPECT_LACKS(outcome.err, "heap-buddy");
  EXPECT_GT(json_report({"gcstats", "out.log", "--match", "overflow"})["gcs"].count(), 0U);
  EXPECT_LE(live("Marker"), 2U);
}

TEST(Sgen, ALargeNurseryCostsTheModuleLittle) {
  const Words nursery = {"MONO_GC_PARAMS=nursery-size=512m"};
  const uint64_t plain = run(Words{"mono"} + trouble("Garbage"), nursery).peak_rss_bytes;
  EXPECT_LT(record("out.log", trouble("Garbage"), nursery).peak_rss_bytes, plain + (100 << 20))
      << "20 bytes for each object would be 200 MB";
  EXPECT_EQ(allocated("Marker"), 10'000'000U);
  EXPECT_LE(live("Marker"), 2U);
}

uint64_t rss_of(const Child& child) {
  std::istringstream fields(run({"cat", "/proc/" + std::to_string(child.pid()) + "/statm"}).out);
  uint64_t pages = 0;
  fields >> pages >> pages;
  return pages * sysconf(_SC_PAGESIZE);
}

TEST(Tables, GoOnceRecordingHasStopped) {
  Child child(profiled("out.log", trouble("Millions")), module_environment());
  child.await_output("ready");
  const uint64_t recording = rss_of(child);
  ASSERT_EQ(unlink("out.log"), 0);
  child.send_line();
  EXPECT_TRUE(eventually([&] { return rss_of(child) + (40 << 20) < recording; }));
  EXPECT_EQ(child.wait().status, 0);
}

TEST(Tables, ALeakThatStartsPastTheCapKeepsItsLine) {
  record("out.log,max-contexts=500", trouble("LateLeak"));
  const Value row = row_where(json_report({"backtraces", "out.log"}), "type", "Late");
  EXPECT_EQ(row["live_objects"].count(), 1000U);
  EXPECT_TRUE(row["overflow"].truth());
  EXPECT_EQ(row["frames"].list().at(0)["line"].count(), line_of("Troubles", "new Late ()"));
  EXPECT_EQ(row["frames"].list().at(1)["method"].text(), "Troubles:LateLeak ()");
}

}  // namespace
}  // namespace heapbuddy::test
