#include <glob.h>
#include <gtest/gtest.h>
#include <unistd.h>

#include <csignal>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

Words scenario(const std::string& name) { return {program("Faults"), name}; }

struct Fault {
  const char* scenario;
  const char* setting = "UNUSED=";
  const char* label = "";
};

void PrintTo(const Fault& fault, std::ostream* out) {
  *out << fault.scenario << " " << fault.setting;
}

class Harmless : public testing::TestWithParam<Fault> {};

TEST_P(Harmless, OutputAndStatusAreUnchangedAndTheLogIsRight) {
  const Words arguments = scenario(GetParam().scenario);
  const Words environment = module_environment() + Words{GetParam().setting};
  const Outcome plain = run(Words{"mono"} + arguments, environment);
  const Outcome outcome = run(profiled("out.log,quiet=on", arguments), environment);
  EXPECT_EQ(outcome.status, plain.status) << outcome.err;
  EXPECT_EQ(outcome.out, plain.out);
  EXPECT_LACKS(outcome.err, "heap-buddy: ");
  EXPECT_EQ(allocated("Marker"), 1000U);
}

constexpr const char* kPreemptive = "MONO_THREADS_SUSPEND=preemptive";

INSTANTIATE_TEST_SUITE_P(Faults, Harmless,
                         testing::Values(Fault{"ExitWhileAllocating"},
                                         Fault{"ExitWhileAllocating", kPreemptive, "Preemptive"},
                                         Fault{"ThrowWhileAllocating"}, Fault{"Domains"},
                                         Fault{"Domains", kPreemptive, "Preemptive"},
                                         Fault{"DynamicMethods"}, Fault{"ShortThreads"},
                                         Fault{"Aborts", kPreemptive}, Fault{"DeepRecursion"},
                                         Fault{"OutOfMemory", "MONO_GC_PARAMS=max-heap-size=32m"},
                                         Fault{"NativeThread", "MONO_ENV_OPTIONS=--interpreter"},
                                         Fault{"Children"}, Fault{"Fork"}),
                         [](const auto& test) {
                           return std::string(test.param.scenario) + test.param.label;
                         });

TEST(Faults, CallbacksFromNativeCodeWorkInEverySuspendMode) {
  for (const char* mode : {"hybrid", "coop", "preemptive"}) {
    record("out.log", {program("Stacks")}, {std::string("MONO_THREADS_SUSPEND=") + mode});
    EXPECT_EQ(allocated("InCallback"), 100U) << mode;
  }
}

TEST(Faults, AStackOverflowStaysCatchableAndRecordingGoesOn) {
  // With or without a profiler, Mono cannot throw if it happens to refill the allocation buffer at
  // the stack's end. A collection moves the refills, so none may come from a census.
  for (const std::string keys : {"native=on", "sample=1"}) {
    EXPECT_EQ(record("out.log,holders=off," + keys, scenario("CaughtOverflow")).out,
              "caught\ncaught\n");
    EXPECT_EQ(allocated("Marker"), 1000U) << keys;
    EXPECT_CONTAINS(text_report({"summary", "out.log"}), "the end of its stack");
  }
}

TEST(Faults, AProgramThatFitsItsAddressSpaceStillFits) {
  const Outcome outcome = run(limited("-v 400000", profiled("out.log,native=on,gclog=gc.txt",
                                                            scenario("HundredMegabytes"))),
                              module_environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(allocated("Marker"), 1000U);
}

TEST(Faults, AnUnloadedDomainsObjectsDieAndItsNamesSurvive) {
  record("out.log", scenario("Domains"));
  const Value row =
      row_where(json_report({"backtraces", "out.log"}), "type", "InChildDomain<Marker>");
  EXPECT_EQ(row["allocated_objects"].count(), 8000U);
  EXPECT_EQ(row["live_objects"].count(), 0U);
  EXPECT_EQ(row["frames"].list().at(0)["method"].text(), "Faults:FillChildDomain ()");
}

TEST(Faults, AChildThatInheritsTheOptionsWritesItsOwnLog) {
  const Outcome outcome =
      run(Words{"mono"} + scenario("Children"),
          module_environment() + Words{"MONO_ENV_OPTIONS=--profile=heap-buddy:out.log"});
  EXPECT_EQ(outcome.out, "0\n");
  glob_t logs{};
  ASSERT_EQ(glob("out.log.[0-9]*", 0, nullptr, &logs), 0);
  const std::string child_log = logs.gl_pathv[0];
  globfree(&logs);
  EXPECT_EQ(child_log,
            "out.log." + std::to_string(json_report({"summary", child_log})["pid"].count()));
  EXPECT_EQ(allocated("Marker", child_log), 1000U);
  EXPECT_EQ(allocated("Marker"), 1000U);
}

TEST(Faults, AChildThatStartsAfterItsParentEndedLeavesTheParentsLog) {
  Child parent(Words{"mono"} + scenario("LateChild"),
               module_environment() + Words{"MONO_ENV_OPTIONS=--profile=heap-buddy:out.log"});
  ASSERT_EQ(parent.wait().status, 0);
  write_file("go", "");
  ASSERT_TRUE(eventually([] { return file_exists("gone"); }));
  EXPECT_EQ(json_report({"summary", "out.log"})["pid"].count(),
            static_cast<uint64_t>(parent.pid()));
}

class AbruptEnd : public testing::TestWithParam<const char*> {};

// The program makes no collection, so only the writer's own tick can have saved these counts.
TEST_P(AbruptEnd, LosesNothingOlderThanASecond) {
  const std::string how = GetParam();
  Child child(profiled("out.log", scenario("Ending")),
              module_environment() + Words{"MONO_DEBUG=no-gdb-backtrace"});
  child.await_output("ready");
  sleep(1);
  EXPECT_CONTAINS(text_report({"types", "out.log"}), "still being written");
  if (how == "kill" || how == "term") {
    child.send_signal(how == "kill" ? SIGKILL : SIGTERM);
  } else {
    child.send_line(how);
  }
  EXPECT_NE(child.wait().status, 0);
  EXPECT_EQ(allocated("Marker"), 1000U);
  const Value summary = json_report({"summary", "out.log"});
  const Value header = json_report({"summary", "out.log", "--header"});
  EXPECT_FALSE(summary["complete"].truth());
  EXPECT_FALSE(header["complete"].truth());
  EXPECT_EQ(summary["gcs"].count(), how == "term" ? 1U : 0U) << "the last census makes one";
  EXPECT_GT(header["allocated_bytes"].count(), 24'000U);
  EXPECT_GE(header["allocated_bytes"].count(), summary["allocated_bytes"].count());
  EXPECT_CONTAINS(text_report({"types", "out.log"}), "incomplete");
}

INSTANTIATE_TEST_SUITE_P(Faults, AbruptEnd, testing::Values("kill", "term", "throw", "failfast"));

TEST(Faults, ASignalThatAsksToEndIsNoCrashAndLosesNothing) {
  for (const auto& [signal, name] : {std::pair(SIGTERM, "SIGTERM"), {SIGHUP, "SIGHUP"}}) {
    Child child(profiled("out.log", scenario("Ending")), module_environment());
    child.await_output("ready");
    child.send_signal(signal);
    ASSERT_TRUE(eventually([] {
      return json_report({"summary", "out.log"})["state"].text() != "running";
    }));
    EXPECT_EQ(child.wait().status, 128 + signal);
    EXPECT_EQ(allocated("Marker"), 1000U);
    EXPECT_EQ(json_report({"summary", "out.log"})["state"].text(), "terminated");
    const std::string summary = text_report({"summary", "out.log"});
    EXPECT_CONTAINS(summary, name);
    EXPECT_LACKS(summary, "crashed");
  }
  EXPECT_TRUE(file_exists("out.log.terminated-1"));
}

TEST(Faults, ASignalThatTheProgramHandlesIsLeftToIt) {
  Child child(profiled("out.log", {program("Troubles"), "HandlesSignal"}), module_environment());
  child.await_output("ready");
  child.send_signal(SIGTERM);
  EXPECT_EQ(child.wait().status, 0);
  EXPECT_TRUE(json_report({"summary", "out.log"})["complete"].truth());
}

TEST(Faults, ALibraryThatWantsADefaultSignalFindsOne) {
  Child child(profiled("out.log", {program("Troubles"), "Curses"}),
              module_environment() + Words{"TERM=xterm"});
  child.await_output("ready");
  child.send_signal(SIGTERM);
  EXPECT_EQ(child.wait().status, 1) << "that of ncurses' handler";
}

TEST(Faults, AnExitDuringAPauseDoesNotBlameTheDisk) {
  const Outcome outcome =
      run(profiled("out.log,quiet=on", {"--profile=misbehaving:exit", program("Ages")}),
          module_environment() + Words{"LD_PRELOAD=" + build_path("misbehaving.so")});
  EXPECT_EQ(outcome.status, 5);
  EXPECT_EQ(outcome.err, "");
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "ended during a collection");
}

TEST(Faults, AnIdleProgramAddsNothingToItsLog) {
  Child child(profiled("out.log", scenario("Ending")), module_environment());
  child.await_output("ready");
  ASSERT_TRUE(eventually([] { return allocated("Marker") == 1000; }));
  sleep(1);
  const size_t size = read_file("out.log").size();
  sleep(2);
  EXPECT_LT(read_file("out.log").size(), size + 200);
}

}  // namespace
}  // namespace heapbuddy::test
