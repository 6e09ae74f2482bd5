#include <gtest/gtest.h>
#include <sys/stat.h>

#include <csignal>
#include <filesystem>
#include <random>
#include <set>
#include <thread>

#include "libheapbuddy/format/header.h"
#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

using Names = std::set<std::string>;

Names files_with(const std::string& part) {
  Names names;
  for (const auto& entry : std::filesystem::directory_iterator(".")) {
    if (contains(entry.path().filename().string(), part)) names.insert(entry.path().filename());
  }
  return names;
}

uint64_t bytes_of_logs() {
  uint64_t bytes = 0;
  struct stat status {};
  for (const char* name : {"out.log.partial", "out.log"}) {
    if (stat(name, &status) == 0) bytes += status.st_size;
  }
  return bytes;
}

Words long_run(const std::string& options, const Words& arguments) {
  return profiled(options + ",quiet=on", Words{program("LongRun")} + arguments);
}

void run_to_end(const std::string& options, const Words& arguments) {
  const Outcome outcome = run(long_run(options, arguments), module_environment());
  EXPECT_EQ(outcome.status, 0) << outcome.err;
}

TEST(FixedSpace, AThinnedLogIsExactAndNamesTheLeak) {
  run_to_end("out.log,max-size=64k", {"leak", "6000"});
  EXPECT_LE(bytes_of_logs(), 32U << 10);
  EXPECT_EQ(files_with("out.log"), Names{"out.log"});
  EXPECT_EQ(allocated("Scrap"), 120'000U);
  EXPECT_EQ(live("Entry"), 6000U);

  const Value summary = json_report({"summary", "out.log"});
  EXPECT_EQ(summary["state"].text(), "complete");
  EXPECT_EQ(summary["gcs"].count(), json_report({"summary", "out.log", "--header"})["gcs"].count());
  EXPECT_GE(summary["gcs"].count(), 6000U);
  const Value history = json_report({"history", "out.log"});
  EXPECT_LT(history["rows"].list().size(), 2000U);
  EXPECT_CONTAINS(text_report({"history", "out.log"}), "max-size");

  const Value leaks = json_report({"leaks", "out.log"});
  EXPECT_EQ(leaks["verdict"].text(), "leak");
  const Value& cause = leaks["causes"].list().at(0);
  EXPECT_EQ(cause["type"].text(), "Entry");
  EXPECT_EQ(cause["own_frames"].list().at(0)["line"].count(), line_of("LongRun", "// the entry"));
}

TEST(FixedSpace, AThinnedLogTellsANativeLeakFromHealth) {
  run_to_end("healthy.log,max-size=96k,native=on", {"healthy", "5000"});
  EXPECT_EQ(json_report({"leaks", "healthy.log"})["verdict"].text(), "none");
  run_to_end("out.log,max-size=96k,native=on", {"native", "5000"});
  const Value cause = json_report({"leaks", "out.log"})["causes"].list().at(0);
  EXPECT_EQ(cause["kind"].text(), "native");
  EXPECT_EQ(cause["own_frames"].list().at(0)["line"].count(), line_of("LongRun", "// the block"));
}

TEST(FixedSpace, ReadersFollowItAndAKillLeavesItWhole) {
  std::mt19937 random(1);
  for (int trial = 0; trial < 3; ++trial) {
    Child child(long_run("out.log,max-size=40k", {"leak", "1000", "wait"}), module_environment());
    child.await_output("waiting");
    for (int round = 0; round < 50; ++round) child.send_line();
    uint64_t collections = 0;
    for (int reading = 0; reading < 10; ++reading) {
      const Value summary = json_report({"summary", "out.log"});
      EXPECT_EQ(summary["state"].text(), "running");
      EXPECT_GE(summary["gcs"].count(), collections);
      collections = summary["gcs"].count();
      EXPECT_LE(bytes_of_logs(), 40U << 10);
      std::this_thread::sleep_for(std::chrono::milliseconds(random() % 100));
    }
    child.send_signal(SIGKILL);
    child.wait();
    const Value summary = json_report({"summary", "out.log"});
    EXPECT_EQ(summary["state"].text(), "killed");
    EXPECT_GE(summary["gcs"].count(), collections);
    EXPECT_NEAR(static_cast<double>(live("Entry")), static_cast<double>(allocated("Scrap")) / 20,
                1);
  }
}

TEST(FixedSpace, ASizeTooSmallForTheNamesIsSaid) {
  write_file("Tiny.cs", "class Tiny { static void Main () { } }");
  const Outcome outcome = run(
      {"mcs", "Tiny.cs"},
      module_environment() + Words{"MONO_ENV_OPTIONS=--profile=heap-buddy:out.log,max-size=32k"});
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(file_exists("Tiny.exe"));
  EXPECT_CONTAINS(outcome.err, "is too small for this run");
  EXPECT_LE(bytes_of_logs(), 32U << 10);
  EXPECT_CONTAINS(text_report({"leaks", "out.log"}), "too small");
  EXPECT_NE(json_report({"leaks", "out.log"})["verdict"].text(), "none");
}

TEST(FixedSpace, ACopyThatAKillLeftIsRemovedAndAnotherFileIsNot) {
  run_to_end("out.log.partial", {"healthy", "1"});
  run_to_end("out.log,max-size=1M", {"healthy", "1"});
  EXPECT_EQ(files_with("out.log"), Names{"out.log"});

  write_file("out.log.partial", "notes");
  const Outcome outcome =
      run(long_run("out.log,max-size=1M", {"healthy", "1"}), module_environment());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_CONTAINS(outcome.err, "out.log.partial");
  EXPECT_EQ(read_file("out.log.partial"), "notes");
}

// Which earlier runs stay depends on how long they lasted, which a test must not leave to chance.
void set_duration(const std::string& log, std::chrono::microseconds duration) {
  std::string contents = read_file(log);
  HeaderBytes bytes;
  std::copy_n(contents.begin(), bytes.size(), bytes.begin());
  Header header = *decode_header(bytes);
  header.time_us = duration.count();
  std::ranges::copy(encode_header(header), contents.begin());
  write_file(log, contents);
}

// A program that waits for its dumps.
class DumpedRun {
 public:
  explicit DumpedRun(const std::string& options)
      : child_(long_run(options, {"leak", "1", "wait"}), module_environment()) {
    child_.await_output("waiting");
  }

  std::string pid() const { return std::to_string(child_.pid()); }
  void dump(int count) const {
    while (count-- > 0) text_report({"snapshot", pid()});
  }
  void kill() {
    child_.send_signal(SIGKILL);
    child_.wait();
  }

 private:
  Child child_;
};

TEST(KeepDumps, TheFirstAndTheLatestStay) {
  DumpedRun only("out.log,keep-dumps=2");
  only.dump(6);
  EXPECT_EQ(files_with(".heap"), (Names{"out.log.1.heap", "out.log.5.heap", "out.log.6.heap"}));
  EXPECT_LACKS(text_report({"retained", "out.log"}), "missing");
  EXPECT_EQ(heap_buddy({"retained", "out.log", "--dump", "3"}).status, 2);
}

TEST(KeepDumps, RestartsDoNotAddUp) {
  write_file("out.log.9.earlier-1.heap", "not a dump");
  for (int restart = 0; restart < 3; ++restart) {
    DumpedRun killed("out.log,keep-dumps=2");
    killed.dump(2);
    killed.kill();
    set_duration("out.log", 0s);
    if (restart == 0) std::filesystem::copy_file("out.log.1.heap", "out.log.saved.heap");
  }
  EXPECT_EQ(files_with(".heap"),
            (Names{"out.log.1.heap", "out.log.2.heap", "out.log.crashed-2.2.heap",
                   "out.log.9.earlier-1.heap", "out.log.saved.heap"}));
}

TEST(KeepDumps, APatternCountsEndedRunsAndSparesRunningOnes) {
  DumpedRun ended("%p.log");
  ended.dump(2);
  ended.kill();
  set_duration(ended.pid() + ".log", 0s);
  const DumpedRun sibling("%p.log");
  sibling.dump(1);
  const DumpedRun latest("%p.log,keep-dumps=1");
  latest.dump(2);
  EXPECT_EQ(files_with(".heap"), (Names{sibling.pid() + ".log.1.heap", latest.pid() + ".log.1.heap",
                                        latest.pid() + ".log.2.heap"}));
}

void finish_run(const std::string& options, std::chrono::microseconds duration) {
  record("out.log" + options, {program("Faults"), "Leaf"});
  set_duration("out.log", duration);
}

TEST(Restarts, ShortRunsDisplaceNeitherALongRunNorItsDumps) {
  const std::string options = ",dump=exit,keep-dumps=1";
  for (const std::chrono::hours duration : {2400h, 720h, 24h}) finish_run(options, duration);
  const std::string log = read_file("out.log");
  const std::string dump = read_file("out.log.1.heap");
  for (const std::chrono::milliseconds duration : {50'000ms, 20ms, 9ms, 4ms, 4ms, 4ms}) {
    finish_run(options, duration);
  }
  EXPECT_TRUE(read_file("out.log.finished-3") == log);
  EXPECT_TRUE(read_file("out.log.finished-3.1.heap") == dump);
  EXPECT_EQ(files_with("out.log"),
            (Names{"out.log", "out.log.1.heap", "out.log.finished-1", "out.log.finished-1.1.heap",
                   "out.log.finished-3", "out.log.finished-3.1.heap", "out.log.finished-8",
                   "out.log.finished-8.1.heap"}));
}

TEST(Restarts, RerunsLeaveTheLongestAndTheLatestAndWhatIsNotOurs) {
  write_file("out.log.crashed-1", "notes");
  for (const std::chrono::seconds duration : {10s, 12s, 11s, 9s, 10s}) {
    finish_run(",dump=exit", duration);
    if (duration == 12s) write_file("out.log.finished-1.7.heap", "notes");
  }
  EXPECT_EQ(files_with("out.log"),
            (Names{"out.log", "out.log.1.heap", "out.log.crashed-1", "out.log.finished-1.7.heap",
                   "out.log.finished-2", "out.log.finished-2.1.heap", "out.log.finished-4",
                   "out.log.finished-4.1.heap"}));
}

TEST(Restarts, KillsLeaveFourEarlierLogs) {
  for (int start = 1; start <= 8; ++start) {
    DumpedRun("out.log,max-size=1M").kill();
    set_duration("out.log", start == 2 ? 1h : 1min);
  }
  EXPECT_EQ(files_with("out.log"), (Names{"out.log", "out.log.crashed-2", "out.log.crashed-5",
                                          "out.log.crashed-6", "out.log.crashed-7"}));
}

TEST(Restarts, ALinkStaysAndAClassicLogTakesItsTypesAlong) {
  std::filesystem::create_symlink("real.log", "out.log");
  for (int start = 0; start < 2; ++start) record("out.log,format=6", {program("Faults"), "Leaf"});
  EXPECT_TRUE(std::filesystem::is_symlink("out.log"));
  EXPECT_EQ(files_with(".log"), (Names{"out.log", "out.log.types", "real.log",
                                       "real.log.finished-1", "real.log.finished-1.types"}));
}

}  // namespace
}  // namespace heapbuddy::test
