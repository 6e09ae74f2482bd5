// Whatever happens to the module's files and streams, the program goes on.

#include <fcntl.h>
#include <gtest/gtest.h>
#include <sys/stat.h>
#include <unistd.h>

#include "libheapbuddy/base/file.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

Words trouble(const std::string& name) { return {program("Troubles"), name}; }

Words disk_of(uint64_t bytes) {
  return module_environment() +
         Words{"LD_PRELOAD=" + build_path("full-disk.so"), "DISK_BYTES=" + std::to_string(bytes)};
}

void expect_one_warning_and_no_harm(const Outcome& outcome, const std::string& cause) {
  EXPECT_EQ(outcome.status, 0);
  EXPECT_CONTAINS(outcome.err, cause + "; recording stops");
  EXPECT_EQ(outcome.err.find('\n'), outcome.err.size() - 1) << outcome.err;
}

TEST(Output, AFileSizeLimitStopsTheRecordingAndTheLogOpens) {
  const Outcome outcome = run(
      limited("-f 8", profiled("out.log,quiet=on", {program("Workloads"), "contexts", "3", "50"})),
      module_environment());
  expect_one_warning_and_no_harm(outcome, "File too large");
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "the profiler stopped recording");
}

TEST(Output, ADiskThatFillsStopsTheRecordingAndTheLogOpens) {
  const Outcome outcome =
      run(profiled("out.log,quiet=on", {program("Workloads"), "contexts", "3", "50"}),
          disk_of(8192) + Words{"DISK_HIDES_SPACE=1"});
  expect_one_warning_and_no_harm(outcome, "No space left on device");
  EXPECT_EQ(outcome.out, "done\n");
  EXPECT_CONTAINS(json_report({"summary", "out.log"})["notes"].list().at(1).text(),
                  "No space left");
}

TEST(Output, ADeletedLogStopsTheRecording) {
  Child child(profiled("out.log,quiet=on", {program("Faults"), "Resume"}), module_environment());
  child.await_output("ready");
  ASSERT_EQ(unlink("out.log"), 0);
  const Outcome outcome = child.wait();
  expect_one_warning_and_no_harm(outcome, "it was deleted");
  EXPECT_EQ(outcome.out, "ready\nresumed\n");
}

File open_new_pipe(const char* path) {
  EXPECT_EQ(mkfifo(path, 0600), 0);
  return File(open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC));
}

TEST(Output, AClosedPipeStopsTheRecording) {
  File reader = open_new_pipe("pipe");
  Child child(profiled("pipe,quiet=on", {program("Faults"), "Resume"}), module_environment());
  child.await_output("ready");
  reader.close();
  const Outcome outcome = child.wait();
  expect_one_warning_and_no_harm(outcome, "Broken pipe");
  EXPECT_EQ(outcome.out, "ready\nresumed\n");
}

TEST(Output, AProgramThatClosesTheLogsDescriptorKeepsItsOwnFilesIntact) {
  const Outcome outcome = run(profiled("out.log,quiet=on", {program("Faults"), "CloseDescriptors"}),
                              module_environment());
  expect_one_warning_and_no_harm(outcome, "the program closed its descriptor");
  EXPECT_EQ(outcome.out, "11111111");
  EXPECT_EQ(json_report({"summary", "out.log"})["state"].text(), "recording stopped");
}

// Nobody reads the pipe until the program has done all its work, which makes 20 MB of records.
TEST(Output, AStalledDiskNeitherStallsTheProgramNorLosesCounts) {
  const File held_open = open_new_pipe("pipe");
  Child child(profiled("pipe,quiet=on", {program("Workloads"), "contexts", "4", "400"}),
              module_environment());
  child.await_output("done");
  ASSERT_EQ(run({"cp", "pipe", "out.log"}).status, 0);
  EXPECT_EQ(child.wait().status, 0);
  EXPECT_LT(read_file("out.log").size(), size_t{10} << 20) << "the queue is bounded";
  EXPECT_EQ(allocated("Small"), 4'000'000U);
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "The disk was too slow");
}

TEST(Output, TheLogLeavesTheLastOfADiskToTheProgram) {
  const Outcome outcome = run(
      profiled("out.log,quiet=on", {program("Workloads"), "contexts", "4", "50"}), disk_of(40'000));
  expect_one_warning_and_no_harm(outcome, "No space left on device");
  EXPECT_LT(read_file("out.log").size(), 39'100U);
}

TEST(Output, OnAFullDiskTheProgramRunsUnrecorded) {
  for (const char* log : {"out.log", "/dev/full"}) {
    const Outcome outcome = run(profiled(log, {program("Faults"), "Ending"}), disk_of(0));
    EXPECT_EQ(outcome.status, 0);
    EXPECT_EQ(outcome.out, "ready\n");
    EXPECT_CONTAINS(outcome.err, "No space left on device; the program runs unrecorded");
  }
}

TEST(Output, ADumpThatDoesNotFitGoesAndRecordingGoesOn) {
  const Outcome outcome =
      run(profiled("out.log,quiet=on,dump-every=20ms", trouble("Writer")), disk_of(8 << 20));
  EXPECT_EQ(outcome.status, 0) << outcome.err;
  EXPECT_EQ(read_file("own").size(), 300'000U);
  EXPECT_CONTAINS(outcome.err, "a heap dump failed");
  EXPECT_LACKS(run({"ls"}).out, "partial");
  EXPECT_TRUE(json_report({"summary", "out.log"})["complete"].truth());
  EXPECT_EQ(allocated("Marker"), 1000U);
}

TEST(Output, AStandardErrorThatNobodyReadsHoldsUpNothing) {
  const File held_open = open_new_pipe("pipe");
  for (const std::string keys : {"gclog=stderr", "dump-every=1ms,contents=off"}) {
    const Words command = profiled("out.log," + keys, trouble("Collections"));
    // The pipe is full before the program starts.
    const char* const script = "timeout 0.2 cat /dev/zero >pipe; exec \"$@\" 2>pipe";
    Child child(Words{"bash", "-c", script, "bash"} + command, module_environment());
    EXPECT_EQ(child.wait(60s).status, 0) << keys;
    EXPECT_TRUE(json_report({"summary", "out.log"})["complete"].truth()) << keys;
  }
}

TEST(Output, AStalledReaderOfTheGcLogDoesNotHoldUpTheLog) {
  const File held_open = open_new_pipe("pipe");
  Child child(profiled("out.log,gclog=pipe", trouble("Collections")), module_environment());
  child.await_output("ready");
  EXPECT_TRUE(eventually([] { return allocated("Marker") == 1000; }));
  EXPECT_EQ(child.wait(60s).status, 0);
}

TEST(Output, CopytruncateStopsTheRecordingAndIsNamed) {
  Child child(profiled("out.log,quiet=on", trouble("Resume")), module_environment());
  child.await_output("ready");
  ASSERT_TRUE(eventually([] { return allocated("Marker") == 1000; }));
  const std::string copy = read_file("out.log");
  ASSERT_EQ(truncate("out.log", 0), 0);
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, 0);
  EXPECT_CONTAINS(outcome.err, "copytruncate");
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "copytruncate");

  // What a writer that did not notice leaves behind.
  write_file("hole.log", std::string(copy).replace(136, 500, 500, '\0'));
  expect_refusal({"summary", "hole.log"}, "copytruncate");
}

TEST(Output, DumpsNeedNoFreeDescriptor) {
  Child child(limited("-n 64", profiled("out.log,dump=exit", trouble("NoDescriptors"))),
              module_environment());
  child.await_output("ready");
  for (const char* dump : {"out.log.1.heap", "out.log.2.heap"}) {
    EXPECT_CONTAINS(text_report({"snapshot", "out.log"}), dump);
  }
  EXPECT_EQ(child.wait().status, 0);
  EXPECT_EQ(json_report({"why", "out.log.3.heap", "Marker"})["objects"].count(), 1000U);
}

TEST(Output, ZerosTakeNoRoomInADumpAndContentsCanBeCapped) {
  const Outcome outcome = record("out.log,dump=exit", trouble("Zeros"));
  EXPECT_LT(outcome.peak_rss_bytes, 200U << 20) << "untouched pages are not read";
  EXPECT_NEAR(read_file("out.log.1.heap").size(), 1 << 20, 100'000);
  record("out.log,dump=exit,contents=1k", trouble("Zeros"));
  EXPECT_LT(read_file("out.log.1.heap").size(), 100'000U);
  EXPECT_GT(json_report({"why", "out.log", "System.Byte[]"})["bytes"].count(),
            (1U << 30) + (1U << 20));
}

}  // namespace
}  // namespace heapbuddy::test
