// The module's checks of Mono, and the tests' check of the module, each on something that fails it.

#include <gtest/gtest.h>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

std::string mallocs_in_pauses(const std::string& library, const std::string& keys,
                              const Words& arguments, const std::string& mono = "mono") {
  const std::string preload =
      "LD_PRELOAD=" + build_path("pause-watch.so") + " " + build_path("misbehaving.so");
  const std::string out =
      run(profiled("out.log" + keys, Words{"--profile=watch:" + library} + arguments, mono),
          module_environment() + Words{preload})
          .out;
  return out.substr(out.rfind('\n', out.size() - 2) + 1);
}

TEST(Pauses, TheModuleNeverCallsMallocInOne) {
  for (const Words& arguments : {Words{program("Known")}, Words{program("Faults"), "Domains"},
                                 Words{program("Troubles"), "ManyRoots"}}) {
    EXPECT_EQ(mallocs_in_pauses("profiler-heap-buddy", ",dump=exit,trace=move+free", arguments),
              "0 mallocs in pauses\n");
  }
  EXPECT_EQ(
      mallocs_in_pauses("profiler-heap-buddy", ",dump=exit", {program("Known")}, "mono-boehm"),
      "0 mallocs in pauses\n");
}

TEST(Pauses, ALibraryThatDoesIsCaught) {
  EXPECT_EQ(mallocs_in_pauses("misbehaving", "", {"--profile=misbehaving:malloc", program("Ages")}),
            "4 mallocs in pauses\n");
}

// Returns what the module said.
std::string record_on_altered_mono(const std::string& answer, const std::string& scenario) {
  const Outcome outcome =
      run({build_path("embedding-host"), "plain", "heap-buddy:out.log,quiet=on",
           program("Troubles"), scenario},
          module_environment() +
              Words{"LD_PRELOAD=" + build_path("altered-mono.so"), "ALTERED=" + answer});
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  return outcome.err;
}

std::string state() { return json_report({"summary", "out.log"})["state"].text(); }

TEST(SelfChecks, PassOnTheRealMono) {
  EXPECT_EQ(record_on_altered_mono("nothing", "OldObjects"), "");
  EXPECT_EQ(live("Marker"), 1000U);
}

TEST(SelfChecks, OuterFramesThatMonoDoesNotSeeHandTheStacksToMono) {
  EXPECT_CONTAINS(record_on_altered_mono("outer-frames", "OldObjects"),
                  "a fast backtrace differed");
  EXPECT_EQ(allocated("Marker"), 1000U);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_EQ(summary["unwind"]["mismatches"].count(), 1U);
  EXPECT_GT(summary["unwind"]["fallback"].count(), 1000U);
  EXPECT_LACKS(text_report({"backtraces", "out.log", "--match", "Marker"}), ":Main");
}

TEST(SelfChecks, MarkBitsThatDifferFromTheWalkGiveWayToIt) {
  EXPECT_CONTAINS(record_on_altered_mono("large-objects", "OldObjects"),
                  "mark bits are not as expected");
  EXPECT_EQ(state(), "complete");
  EXPECT_EQ(live("Marker"), 1000U);
}

TEST(SelfChecks, HeadersThatDifferFromTheWalkStopTheRecording) {
  EXPECT_CONTAINS(record_on_altered_mono("young-objects", "OldObjects"),
                  "a survivor was not where they said");
  EXPECT_EQ(state(), "recording stopped");
}

TEST(SelfChecks, MoreLiveBytesThanTheHeapHoldsStopTheRecording) {
  EXPECT_CONTAINS(record_on_altered_mono("heap-size", "OldObjects"), "than the heap holds");
  EXPECT_EQ(state(), "recording stopped");
}

}  // namespace
}  // namespace heapbuddy::test
