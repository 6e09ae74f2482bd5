#include <glob.h>
#include <gtest/gtest.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <csignal>
#include <string>
#include <utility>

#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/process/control_protocol.h"
#include "libheapbuddy/report/heap/why.h"
#include "tests/support/held_objects.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

Words files_like(const char* pattern) {
  glob_t found{};
  glob(pattern, 0, nullptr, &found);
  Words paths(found.gl_pathv, found.gl_pathv + found.gl_pathc);
  globfree(&found);
  return paths;
}

uint64_t count_in(const std::string& dump, const std::string& type) {
  return Value(why_report(load_graph(dump), type).fields)["objects"].count();
}

Words short_program() { return {program("DumpStress"), "list", "10"}; }

// Every dump of the log is whole, and the last has the list that DumpStress keeps.
void expect_sound_dumps(size_t min, uint64_t max_dangling = 0) {
  const Profile profile = load_profile("out.log");
  EXPECT_EQ(profile.state, LogState::kComplete);
  EXPECT_TRUE(profile.notices.empty()) << profile.notices.front().text;
  ASSERT_GE(profile.dumps.size(), min);
  EXPECT_EQ(files_like("out.log.*").size(), profile.dumps.size());
  const size_t stride = profile.dumps.size() / 10 + 1;
  for (size_t index = 0; index < profile.dumps.size(); index += stride) {
    const HeapGraph graph = load_heap(profile, profile.dumps[index].number).value();
    EXPECT_LE(graph.dangling_references, max_dangling);
    EXPECT_EQ(graph.end.collection, profile.dumps[index].collection);
    EXPECT_EQ(profile.find_collection(graph.end.collection)->reason, graph.start.trigger);
  }
  const Value list = json_report({"why", "out.log", "Node"})["rows"].list().at(0);
  EXPECT_EQ(list["path"].text(), "static DumpStress.head -> (Node.Next)+");
  EXPECT_EQ(list["objects"].count(), 999U);
}

TEST(DumpAtExit, IsPrivateAndAnnounced) {
  const Outcome outcome = record("out.log,dump=exit", short_program());
  EXPECT_CONTAINS(outcome.err, " objects to out.log.1.heap (");
  EXPECT_EQ(count_in("out.log.1.heap", "Node"), 10U);
  struct stat status {};
  ASSERT_EQ(stat("out.log.1.heap", &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  const Profile profile = load_profile("out.log");
  ASSERT_EQ(profile.dumps.size(), 1U);
  EXPECT_EQ(profile.dumps[0].trigger, "exit");
  EXPECT_EQ(profile.dumps[0].file_bytes, static_cast<uint64_t>(status.st_size));
}

TEST(DumpFiles, OfAnotherRunAreNeverTaken) {
  record("out.log,dump=exit", short_program());
  record("out.log,holders=off", short_program());
  expect_refusal({"retained", "out.log"}, "no heap dump; record with dump=exit");

  // The log at the path is not this dump's, so the two are not set aside together.
  const std::string orphan = read_file("out.log.finished-1.1.heap");
  write_file("out.log.1.heap", orphan);
  EXPECT_CONTAINS(record("out.log,dump=exit", short_program()).err, "kept the heap dump");
  EXPECT_TRUE(read_file("out.log.1.earlier-1.heap") == orphan);

  write_file("out.log.1.heap", orphan);
  expect_refusal({"retained", "out.log", "--dump", "1"}, "out.log.1.heap belongs to another run");
  EXPECT_CONTAINS(text_report({"retained", "out.log"}), "The run's heap dumps are missing");
  write_file("out.log.1.heap", "notes");
  record("out.log,dump=exit", short_program());
  EXPECT_EQ(read_file("out.log.1.heap"), "notes");
  EXPECT_EQ(json_report({"retained", "out.log"})["file"].text(), "out.log.2.heap");
}

TEST(DumpFiles, OfACrashOutliveTheNextRun) {
  HeldObjects app("out.log");
  app.snapshot();
  app.send_signal(SIGKILL);
  app.wait();
  record("out.log,dump=exit", short_program());
  const Value why = json_report({"why", "out.log.crashed-1", "Receipt"});
  EXPECT_EQ(why["objects"].count(), 200U);
  EXPECT_CONTAINS(why["notes"].list().at(0).text(), "crashed or was killed");
}

TEST(DumpFailure, IsReportedAndTheProgramGoesOn) {
  HeldObjects app("out.log");
  rlimit usual{};
  ASSERT_EQ(getrlimit(RLIMIT_FSIZE, &usual), 0);
  const rlimit small{200'000, usual.rlim_max};
  ASSERT_EQ(prlimit(app.pid(), RLIMIT_FSIZE, &small, nullptr), 0);
  for (int attempt = 0; attempt < 2; ++attempt) {
    expect_refusal({"snapshot", "out.log"}, "out.log.1.heap: File too large");
  }
  EXPECT_EQ(files_like("out.log.*"), Words{});
  ASSERT_EQ(prlimit(app.pid(), RLIMIT_FSIZE, &usual, nullptr), 0);
  EXPECT_EQ(count_in(app.snapshot(), "Receipt"), 200U);
  EXPECT_CONTAINS(app.finish(), "a heap dump failed: cannot write");
  EXPECT_EQ(load_profile("out.log").notices.size(), 1U);
}

TEST(DumpAbove, WaitsForSubstantialGrowth) {
  HeldObjects app("out.log,dump-above=10m");
  app.obey("grow 4");
  app.obey("grow 8");
  ASSERT_TRUE(eventually([] { return file_exists("out.log.1.heap"); }));
  app.obey("grow 2");
  // The control thread checks for growth between two requests, however slow the machine.
  for (int request = 0; request < 2; ++request) {
    usleep(110'000);
    app.snapshot();
  }
  app.obey("grow 9");
  ASSERT_TRUE(eventually([] { return file_exists("out.log.4.heap"); }));
  app.finish();
  Words triggers;
  for (const Dump& dump : load_profile("out.log").dumps) triggers.push_back(dump.trigger);
  EXPECT_EQ(triggers, (Words{"dump-above", "snapshot", "snapshot", "dump-above"}));
  EXPECT_GE(load_graph("out.log.1.heap").total_bytes, uint64_t{10} << 20);
}

TEST(DumpEvery, FollowsTheClockWhetherIdleOrBusy) {
  const Words idle{program("HeldObjects")};
  const Words busy{program("DumpStress"), "busy", "0"};
  for (const auto& [log, arguments] : {std::pair{"idle.log", idle}, {"busy.log", busy}}) {
    Child app(profiled(std::string(log) + ",dump-every=150ms", arguments), module_environment());
    ASSERT_TRUE(eventually([&, log = log] { return file_exists(std::string(log) + ".3.heap"); }));
    ASSERT_EQ(app.wait().status, 0);
    uint64_t previous_us = 0;
    for (const Dump& dump : load_profile(log).dumps) {
      EXPECT_GE(dump.time_us - std::exchange(previous_us, dump.time_us), 150'000U) << log;
    }
  }
}

TEST(DumpEvery, SurvivesAHundredDomainUnloads) {
  record("out.log,dump-every=50ms,dump=exit,sample=64k", {program("DumpStress"), "unload", "100"});
  expect_sound_dumps(2);
}

class BusyProgram : public testing::TestWithParam<std::pair<const char*, const char*>> {};

TEST_P(BusyProgram, IsDumpedWhileThreadsComeGoLoadAndCompile) {
  const auto [suspension, collector] = GetParam();
  Child app(profiled("out.log,dump-every=20ms", {program("DumpStress"), "busy", "1000"}),
            module_environment() + Words{std::string("MONO_THREADS_SUSPEND=") + suspension,
                                         std::string("MONO_GC_PARAMS=major=") + collector});
  app.await_output("busy");
  for (int request = 0; request < 5; ++request) text_report({"snapshot", "out.log"});
  const Outcome outcome = app.wait();
  ASSERT_EQ(outcome.status, 0) << outcome.err;
  expect_sound_dumps(5);
}

INSTANTIATE_TEST_SUITE_P(Dumps, BusyProgram,
                         testing::Values(std::pair{"hybrid", "marksweep-conc"},
                                         std::pair{"preemptive", "marksweep"},
                                         std::pair{"coop", "marksweep-conc-par"}),
                         [](const auto& info) { return std::string(info.param.first); });

TEST(Snapshot, ReachesAnIdleProgramWithALongLogPath) {
  const std::string folder(200, 'f');
  ASSERT_EQ(mkdir(folder.c_str(), 0700), 0);
  HeldObjects app(folder + "/out.log");
  const std::string printed = text_report({"snapshot", folder + "/out.log"}, {"COLUMNS=40"});
  EXPECT_TRUE(printed.ends_with("/" + folder + "/out.log.1.heap\n")) << printed;
  EXPECT_EQ(json_report({"why", folder + "/out.log", "Receipt"})["objects"].count(), 200U);
  app.finish();
  expect_refusal({"snapshot", folder + "/out.log"}, "no longer recording");
  expect_refusal({"snapshot", std::to_string(app.pid())}, "is not running");
}

TEST(Snapshot, LeavesStoppedAndUnprofiledProgramsUnharmed) {
  Child unprofiled({"cat"});
  expect_refusal({"snapshot", std::to_string(unprofiled.pid())}, "is not being profiled");
  EXPECT_EQ(unprofiled.wait().status, 0);

  HeldObjects app("out.log");
  app.send_signal(SIGSTOP);
  ASSERT_TRUE(eventually(
      [&] { return contains(read_file("/proc/" + std::to_string(app.pid()) + "/stat"), ") T "); }));
  expect_refusal({"snapshot", "out.log"}, "is stopped");
  app.send_signal(SIGCONT);
  app.finish();
  EXPECT_EQ(files_like("*.heap"), Words{});
}

TEST(Snapshot, GivesUpOnAProgramThatDoesNotAnswer) {
  const File silent = open_control_socket();
  const ControlAddress own(getpid());
  ASSERT_EQ(bind(silent.descriptor(), own.get(), own.size()), 0);
  ASSERT_EQ(listen(silent.descriptor(), 1), 0);
  expect_refusal({"snapshot", std::to_string(getpid()), "--timeout", "100ms"},
                 "did not answer in 100 ms");
}

TEST(Snapshot, DoesNotTrustASocketNamedForAnotherProcess) {
  Child unprofiled({"cat"});
  const File impostor = open_control_socket();
  const ControlAddress name(unprofiled.pid());
  ASSERT_EQ(bind(impostor.descriptor(), name.get(), name.size()), 0);
  ASSERT_EQ(listen(impostor.descriptor(), 1), 0);
  expect_refusal({"snapshot", std::to_string(unprofiled.pid())}, "is not being profiled");
}

TEST(DumpEvery, TracesBoehmsHeapWhileThreadsAndDomainsComeAndGo) {
  for (const auto& [mode, scenario] :
       {std::pair{"GC_ENABLE_INCREMENTAL=1", "busy"}, {"USUAL=1", "unload"}}) {
    const Outcome outcome = run(
        profiled("out.log,dump-every=20ms,dump=exit",
                 {program("DumpStress"), scenario, scenario == std::string("busy") ? "300" : "20"},
                 "mono-boehm"),
        module_environment() + Words{mode});
    ASSERT_EQ(outcome.status, 0) << outcome.err;
    // Boehm does not clear the references into a domain that it has unloaded.
    expect_sound_dumps(2, scenario == std::string("unload") ? 100 : 0);
    for (const std::string& file : files_like("out.log*")) std::remove(file.c_str());
  }
}

}  // namespace
}  // namespace heapbuddy::test
