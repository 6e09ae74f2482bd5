#include <gtest/gtest.h>

#include <sstream>

#include "libheapbuddy/base/quantities.h"
#include "tests/support/classic_bytes.h"
#include "tests/support/refusal.h"
#include "tests/support/scripted_log.h"

namespace heapbuddy::test {
namespace {

constexpr const char* kFlameGraph = "/usr/share/perl5/Devel/NYTProf/flamegraph.pl";

// The C# compiler at work: thousands of backtraces, generic names and several collections.
void record_compiler(const std::string& options) {
  write_file("hello.cs", "class Hello { static void Main() { System.Console.WriteLine(1); } }");
  record(options, {"/usr/lib/mono/4.5/mcs.exe", "hello.cs"}, {"MONO_GC_PARAMS=nursery-size=256k"});
}

void write_small_log(const std::string& path, const std::string& type = "Big",
                     const std::string& method = "App:Load ()") {
  ScriptedLog log;
  const ContextId big = log.context(type, {method, "App:Main ()"});
  log.allocate(big, 3, 1000);
  log.allocate(log.context("Small", {"System.String:Concat ()", "App:Main ()"}), 10, 8);
  log.collect();
  log.release(big, 2, 1000, 0);
  log.collect();
  log.finish(path);
}

// Of another project's reader, which must take the file without complaint.
std::string output_of(const Words& command) {
  const Outcome outcome = run(command);
  EXPECT_EQ(outcome.status, 0) << command[0];
  EXPECT_EQ(outcome.err, "") << command[0];
  return outcome.out;
}

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string pprof_top(const std::string& sample_type, const Words& more = {}) {
  return output_of(
      Words{"go", "tool", "pprof", "-top", "-nodefraction=0", "-sample_index=" + sample_type} +
      more + Words{"heap.pb.gz"});
}

std::string count_in(const Value& report, const char* key) {
  return std::to_string(report[key].count());
}

void expect_type_table_has_the_peak_of(const Value& summary) {
  const Value peak =
      row_where(json_report({"graph", "old.log.types", "--by=type"}), "mark", "peak");
  uint64_t bytes = peak["other_bytes"].count();
  for (const auto& [type, live] : peak["live_bytes"].object()) bytes += live.count();
  // Its last block is the end of the run.
  EXPECT_EQ(bytes, std::max(summary["peak_live_bytes"].count(), summary["live_bytes"].count()));
}

TEST(Export, MsPrintShowsTheSnapshotsOfARealProgram) {
  record_compiler("out.log");
  text_report({"export", "out.log", "--format", "massif", "-o", "massif.out"});
  const std::string printed = output_of({"ms_print", "massif.out"});
  const Value graph = json_report({"graph", "out.log"});
  EXPECT_CONTAINS(printed, "mcs.exe hello.cs");
  EXPECT_CONTAINS(printed, "Number of snapshots: " + std::to_string(graph["rows"].list().size()));
  EXPECT_CONTAINS(printed, count_in(row_where(graph, "mark", "peak"), "snapshot") + " (peak)");
  EXPECT_CONTAINS(printed, "(" + format_count(graph["peak_live_bytes"].count()) +
                               "B) (heap allocation functions)");
  EXPECT_CONTAINS(printed, "Mono.CSharp.Driver:Main (string[]) (in mcs)");
}

TEST(Export, MassifHasTheLinesThatTheVisualizerExpects) {
  write_small_log("out.log");
  EXPECT_CONTAINS(text_report({"export", "out.log", "--format=massif", "--threshold=5"}),
                  "#-----------\nsnapshot=1\n#-----------\ntime=1000\nmem_heap_B=3080\n"
                  "mem_heap_extra_B=3080\nmem_stacks_B=0\nheap_tree=peak\n"
                  "n2: 3080 (heap allocation functions) new\n"
                  " n1: 3000 0x0: App:Load () (App.cs:2)\n"
                  "  n0: 3000 0x0: App:Main () (App.cs:1)\n"
                  " n0: 80 in 1 place, below massif's threshold (5.00%)\n#");
  const std::string by_bytes = text_report({"export", "out.log", "-f", "massif", "--time-unit=B"});
  EXPECT_CONTAINS(by_bytes, "\ncmd: mono app.exe\ntime_unit: B\n#");
  EXPECT_CONTAINS(by_bytes, "time=3080\n");
}

TEST(Export, PprofGivesTheTotalsOfARealProgram) {
  record_compiler("out.log");
  text_report({"export", "out.log", "--format", "pprof", "--gc", "peak", "-o", "heap.pb.gz"});
  const Value summary = json_report({"summary", "out.log", "--gc", "peak"});
  const auto total = [&](const char* key, const char* unit) {
    return "100% of " + count_in(summary, key) + unit + " total";
  };
  EXPECT_CONTAINS(pprof_top("alloc_objects"), total("allocated_objects", ""));
  EXPECT_CONTAINS(pprof_top("alloc_space", {"-unit=B"}), total("allocated_bytes", "B"));
  EXPECT_CONTAINS(pprof_top("inuse_objects"), total("live_objects", ""));
  const std::string in_use = pprof_top("", {"-unit=B"});
  EXPECT_CONTAINS(in_use, total("live_bytes", "B"));
  EXPECT_CONTAINS(in_use, "Mono.CSharp.Driver:Main (string[])");

  const Value strings =
      row_where(json_report({"types", "out.log", "--gc", "peak"}), "type", "System.String");
  EXPECT_CONTAINS(pprof_top("alloc_objects", {"-tagfocus=type=^System.String$"}),
                  "accounting for " + count_in(strings, "allocated_objects") + ",");
}

TEST(Export, FlameGraphGivesTheTotalOfARealProgram) {
  record_compiler("out.log");
  text_report({"export", "out.log", "--format", "folded", "-o", "out.folded"});
  const uint64_t total = json_report({"summary", "out.log"})["allocated_bytes"].count();
  EXPECT_CONTAINS(output_of({"perl", kFlameGraph, "--countname=bytes", "out.folded"}),
                  "all (" + format_count(total) + " bytes, 100%)");
}

TEST(Export, FoldedTakesAWeightAMomentAndCharging) {
  write_small_log("out.log");
  const Words folded = {"export", "out.log", "--format", "folded"};
  EXPECT_EQ(lines_of(text_report(folded)), (Words{"App:Main ();App:Load ();Big 3000",
                                                  "App:Main ();System.String:Concat ();Small 80"}));
  EXPECT_CONTAINS(text_report(folded + Words{"--gc", "1"}), "Big 1000\n");
  EXPECT_CONTAINS(text_report(folded + Words{"--gc", "0", "--weight", "live-count"}), "Big 3\n");
  EXPECT_CONTAINS(text_report(folded + Words{"--mine"}), "\nApp:Main ();Small 80\n");
  write_file("classic.log", classic_log("6"));
  EXPECT_CONTAINS(text_report({"export", "classic.log", "-f", "folded"}), "App:Main ();Node 240\n");
}

TEST(Export, NamesSurviveEachReader) {
  write_small_log("out.log", "List<A.B>", "F#;\nx\xff:Go (int)");
  text_report({"export", "out.log", "-f", "massif", "-o", "massif.out"});
  EXPECT_CONTAINS(output_of({"ms_print", "massif.out"}), "F\\x23;\\x0ax\uFFFD:Go (int) (App.cs:2)");
  text_report({"export", "out.log", "-f", "pprof", "-o", "heap.pb.gz"});
  const std::string top = pprof_top("alloc_space", {"-lines"});
  EXPECT_CONTAINS(top, "List<A.B>");
  EXPECT_CONTAINS(top, "F#;\\x0ax\uFFFD:Go (int) App.cs:2");
  EXPECT_CONTAINS(text_report({"export", "out.log", "-f", "folded"}),
                  ";F#,\\x0ax\uFFFD:Go (int);List<A.B> 3000\n");
}

TEST(Export, ACrashedSampledLogSaysSoAndLosesNothing) {
  Process process = ScriptedLog::usual_process();
  process.sampling = Sampling::by_bytes(4096);
  ScriptedLog log(process);
  log.allocate(log.context("Late"), 7, 4096);
  log.abandon("out.log");
  for (const std::string format : {"massif", "pprof", "folded", "v6"}) {
    const Outcome outcome = heap_buddy({"export", "out.log", "-f", format, "-o", format});
    EXPECT_EQ(outcome.status, 0);
    EXPECT_CONTAINS(outcome.err, "crashed or was killed");
    EXPECT_CONTAINS(outcome.err, "estimates");
  }
  EXPECT_CONTAINS(output_of({"ms_print", "massif"}), "estimates");
  EXPECT_CONTAINS(output_of({"go", "tool", "pprof", "-raw", "pprof"}), "Period: 4096");
  const Value types = json_report({"types", "v6"});
  EXPECT_FALSE(types["complete"].truth());
  EXPECT_EQ(row_where(types, "type", "Late")["live_objects"].count(), 7U);
}

TEST(Export, Version6OfARealProgramHasTheSameFigures) {
  record_compiler("out.log");
  text_report({"export", "out.log", "--format", "v6", "-o", "old.log"});
  for (const char* moment : {"--all", "--gc=peak"}) {
    EXPECT_EQ(text_report({"types", "old.log", "--csv", moment}),
              text_report({"types", "out.log", "--csv", moment}));
  }
  const Value summary = json_report({"summary", "out.log"});
  const Value header = json_report({"summary", "old.log", "--header"});
  EXPECT_TRUE(header["complete"].truth());
  EXPECT_EQ(header["allocated_bytes"].count(), summary["allocated_bytes"].count());
  EXPECT_EQ(header["gcs"].count(), summary["gcs"].count() + 1);
  expect_type_table_has_the_peak_of(summary);
}

TEST(Export, TheModuleWritesVersion6Itself) {
  record_compiler("old.log,format=6");
  const Value summary = json_report({"summary", "old.log"});
  EXPECT_EQ(summary["format"].text(), "version 6u log");
  EXPECT_TRUE(summary["complete"].truth());
  const Value types = json_report({"types", "old.log"});
  uint64_t bytes = 0;
  for (const Value& row : types["rows"].list()) bytes += row["allocated_bytes"].count();
  EXPECT_EQ(json_report({"summary", "old.log", "--header"})["allocated_bytes"].count(), bytes);
  EXPECT_EQ(row_where(types, "type", "Mono.CSharp.Driver")["allocated_objects"].count(), 1U);
  expect_type_table_has_the_peak_of(summary);
}

TEST(Export, MistakesAreRefusedBeforeAnythingIsWritten) {
  write_small_log("out.log");
  write_file("x.types", ClassicBytes().time(0, 0).i32(0).bytes());
  const auto refused = [](const Words& arguments, const char* cause) {
    expect_refusal(Words{"export", "-o", "result"} + arguments, cause);
  };
  refused({"out.log"}, "--format is needed: one of massif, pprof");
  refused({"out.log", "-f", "svg"}, "'svg' is not one of");
  refused({"out.log", "-f", "massif", "--gc", "0"}, "--gc does not apply to --format massif");
  refused({"out.log", "-f", "pprof", "--gc", "9"}, "no collection 9");
  for (const char* format : {"massif", "pprof", "folded", "v6"}) {
    refused({"x.types", "-f", format}, "type table lacks");
  }
  expect_refusal({"export", "out.log", "-f", "v6"}, "needs -o FILE");
  expect_refusal({"export", "out.log", "-f", "v6", "-o", "/dev/null"}, "needs -o FILE");
  EXPECT_EQ(lines_of(output_of({"ls", "-A"})), (Words{"out.log", "x.types"}));
}

TEST(Export, NeverReplacesAnInputOrARecording) {
  write_small_log("out.log");
  const std::string before = read_file("out.log");
  output_of({"ln", "-s", "out.log", "link.types"});
  output_of({"gzip", "-k", "out.log"});
  write_file("finished", classic_log("6u"));
  write_file("crashed", classic_log("6u").replace(27, 1, 1, '\0'));
  write_file("summary", classic_summary("5"));
  for (const char* format : {"massif", "pprof", "folded", "v6"}) {
    const Words to = {"export", "out.log", "-f", format, "-o"};
    expect_refusal(to + Words{"link.types"}, "also an input");
    for (const char* recording : {"out.log.gz", "crashed", "summary"}) {
      expect_refusal(to + Words{recording}, "holds a heap-buddy recording");
    }
  }
  expect_refusal({"export", "out.log", "-f", "v6", "-o", "link"}, "also an input");
  expect_refusal({"export", "out.log", "-f", "folded", "-o", "finished"}, "recording");
  EXPECT_EQ(run({"sh", "-c", "\"$0\" export out.log -f folded >> out.log", analyzer_path()}).status,
            2);
  EXPECT_EQ(read_file("out.log"), before);

  text_report({"export", "out.log", "-f", "v6", "-o", "finished"});
  text_report({"export", "out.log", "-f", "v6", "-o", "finished"});
  EXPECT_CONTAINS(text_report({"types", "finished"}), "Small");
  expect_refusal({"types", "out.log", "-o", "finished.types"}, "recording");
  output_of({"rm", "finished"});
  expect_refusal({"export", "out.log", "-f", "v6", "-o", "finished"}, "belongs to no log");
}

TEST(Export, AFailedWriteLeavesWhatWasThere) {
  write_small_log("out.log");
  write_file("result", "earlier");
  for (const char* format : {"massif", "pprof", "folded", "v6"}) {
    // The limit would stop the message too, were that written to a file.
    const Outcome outcome =
        run({"sh", "-c", "(prlimit --fsize=50 \"$@\"; echo status $?) 2>&1 | cat", "sh",
             analyzer_path(), "export", "out.log", "-f", format, "-o", "result"});
    EXPECT_CONTAINS(outcome.out, "result: File too large\nstatus 2");
    EXPECT_EQ(read_file("result"), "earlier");
    EXPECT_EQ(lines_of(output_of({"ls", "-A"})), (Words{"out.log", "result"}));
  }
}

}  // namespace
}  // namespace heapbuddy::test
