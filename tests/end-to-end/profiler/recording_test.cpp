#include <glob.h>
#include <gtest/gtest.h>
#include <sys/stat.h>

#include <csignal>
#include <sstream>
#include <tuple>

#include "tests/support/product.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

const Words kShortProgram = {program("Faults"), "Leaf"};
const Words kWaitingProgram = {program("Faults"), "Ending"};

Words lines_of(const std::string& text) {
  Words lines;
  std::istringstream stream(text);
  for (std::string line; std::getline(stream, line);) lines.push_back(line);
  return lines;
}

std::string current_folder() { return lines_of(run({"pwd", "-P"}).out).at(0); }

uint64_t pid_in(const std::string& log) { return json_report({"summary", log})["pid"].count(); }

void expect_no_start(const std::string& options, const std::string& cause) {
  const Outcome outcome = run(profiled(options, kWaitingProgram), module_environment());
  EXPECT_EQ(outcome.status, 2) << options;
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(lines_of(outcome.err).size(), 1U) << outcome.err;
  EXPECT_CONTAINS(outcome.err, cause);
}

TEST(Recording, WritesAPrivateOutfileAndOneLineOnStderr) {
  const Outcome outcome =
      run(Words{"mono", "--profile=heap-buddy"} + kShortProgram, module_environment());
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(outcome.err, "heap-buddy: recording to outfile\n");
  struct stat status {};
  ASSERT_EQ(stat("outfile", &status), 0);
  EXPECT_EQ(status.st_mode & 0777, 0600U);
  const Value summary = json_report({});
  EXPECT_CONTAINS(summary["command_line"].text(), "Faults.exe Leaf");
  EXPECT_CONTAINS(summary["runtime_version"].text(), "Mono 6.");
}

TEST(Recording, ThePathTakesPidTimeAndCommas) {
  record("a,b-%p-%t.log,depth=3", kShortProgram);
  glob_t logs{};
  ASSERT_EQ(glob("a,b-*-20[0-9][0-9][0-9][0-9][0-9][0-9]-[0-9]*.log", 0, nullptr, &logs), 0);
  const std::string path = logs.gl_pathv[0];
  globfree(&logs);
  EXPECT_TRUE(path.starts_with("a,b-" + std::to_string(pid_in(path)) + "-")) << path;
}

TEST(Recording, BadOptionsAndPathsStopBeforeTheProgramStarts) {
  write_file("notes.txt", "precious");
  expect_no_start("out.log,dpeth=3", "unknown key 'dpeth'");
  expect_no_start("out.log,sample=1,5M", "ambiguous");
  expect_no_start("no/such/folder/out.log", "No such file or directory");
  expect_no_start("notes.txt", "is not a heap-buddy log");
  expect_no_start("both.log,gclog=./both.log", "is the log itself");
  record("kept.log", kShortProgram);
  const std::string kept = read_file("kept.log");
  write_file("kept.log.types", "precious");
  expect_no_start("kept.log,format=6", "belongs to no log here");
  EXPECT_EQ(read_file("kept.log"), kept);
  EXPECT_EQ(read_file("kept.log.types"), "precious");
  EXPECT_EQ(read_file("notes.txt"), "precious");
  EXPECT_FALSE(file_exists("out.log"));
  EXPECT_CONTAINS(record("help", kShortProgram).out, "collect-every=TIME");
}

TEST(Recording, AHeldLogIsAvoidedAndAnEarlierOneKept) {
  record("out.log", kShortProgram);
  Child holder(profiled("out.log", kWaitingProgram), module_environment());
  holder.await_output("ready");
  EXPECT_EQ(pid_in("out.log"), static_cast<uint64_t>(holder.pid()));
  EXPECT_TRUE(json_report({"summary", "out.log.finished-1"})["complete"].truth());

  Child newcomer(profiled("out.log", kShortProgram), module_environment());
  newcomer.wait();
  EXPECT_EQ(pid_in("out.log." + std::to_string(newcomer.pid())),
            static_cast<uint64_t>(newcomer.pid()));

  holder.send_signal(SIGKILL);
  holder.wait();
  const std::string evidence = read_file("out.log");
  EXPECT_CONTAINS(record("out.log", kShortProgram).err, "out.log.crashed-1");
  EXPECT_EQ(read_file("out.log.crashed-1"), evidence);
  EXPECT_TRUE(json_report({"summary", "out.log"})["complete"].truth());
}

TEST(Recording, SigtermIsLoggedWhateverIsLoadedAndTheProgramSeesTheDefault) {
  for (const std::string keys : {"native=off", "native=on"}) {
    Child child(profiled("out.log," + keys, {program("Troubles"), "LooksAtSignal"}),
                module_environment());
    child.await_output("ready");
    child.send_signal(SIGTERM);
    ASSERT_TRUE(eventually([] {
      return json_report({"summary", "out.log"})["state"].text() != "running";
    }));
    const Outcome outcome = child.wait();
    EXPECT_EQ(outcome.out, "0 0 1\nready\n") << keys;
    EXPECT_EQ(outcome.status, 128 + SIGTERM) << keys;
    EXPECT_EQ(json_report({"summary", "out.log"})["state"].text(), "terminated") << keys;
  }
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-live", "1M", "--max-allocated", "1M"}).status,
            0);
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-live", "1k"}).status, 1);
  EXPECT_EQ(
      heap_buddy({"check", "out.log", "--baseline", "out.log", "--max-increase", "1M"}).status, 0);
}

TEST(Recording, ClosedStandardStreamsDoNotBecomeTheLog) {
  const Outcome outcome =
      run(Words{"sh", "-c", "exec \"$@\" <&- >&- 2>&-", "sh"} +
              profiled("out.log,dump=exit", {program("Faults"), "DeepRecursion"}),
          module_environment());
  EXPECT_EQ(outcome.status, 0);
  EXPECT_TRUE(json_report({"summary", "out.log"})["complete"].truth());
  EXPECT_EQ(heap_buddy({"retained", "out.log"}).status, 0);
}

TEST(Recording, AStaleSymbolFileAddsNothingToTheProgramsOutput) {
  write_file("app.exe", read_file(program("Ages")));
  write_file("app.exe.mdb", read_file(program("Known") + ".mdb"));
  const Outcome outcome = record("out.log", {"app.exe"});
  EXPECT_EQ(outcome.out, "");
  EXPECT_CONTAINS(outcome.err, "heap-buddy: Symbol file");
}

TEST(Recording, AHostThatLoadsTheModuleTooLateIsToldSo) {
  const Outcome outcome =
      run({build_path("embedding-host"), "late", "heap-buddy:out.log", program("Ages")},
          module_environment());
  EXPECT_EQ(outcome.status, 2);
  EXPECT_CONTAINS(outcome.err, "before mono_jit_init");
}

TEST(Recording, TheModuleExportsOnlyItsEntryPointsAndDoesNotLinkMono) {
  const std::string module = build_path("libmono-profiler-heap-buddy.so");
  EXPECT_EQ(
      run({"nm", "-D", "--defined-only", "-j", module}).out,
      "heap_buddy_api_begin_measuring\nheap_buddy_api_describe\nheap_buddy_api_end_measuring\n"
      "heap_buddy_api_find_holders\nheap_buddy_api_free\nheap_buddy_api_is_finalizing\n"
      "heap_buddy_api_is_recording\n"
      "heap_buddy_api_mute\nheap_buddy_api_name_rewrites\nheap_buddy_api_snapshot\n"
      "heap_buddy_attach\nheap_buddy_mark\nmono_profiler_init_heap-buddy\n");
  const std::string needs = run({"readelf", "-d", module}).out;
  EXPECT_CONTAINS(needs, "libc.so");
  EXPECT_LACKS(needs, "libmono");
}

TEST(Recording, CollectEveryForcesMajorsInAnIdleProgram) {
  for (const char* mode : {"hybrid", "coop", "preemptive"}) {
    Child child(profiled("out.log,collect-every=20ms", kWaitingProgram),
                module_environment() + Words{std::string("MONO_THREADS_SUSPEND=") + mode});
    child.await_output("ready");
    EXPECT_TRUE(eventually([] {
      return json_report({"summary", "out.log"})["major_gcs"].count() >= 5;
    }));
    EXPECT_EQ(child.wait().status, 0) << mode;
    EXPECT_CONTAINS(text_report({"records", "out.log", "--match", "reason"}), "collect-every");
  }
}

TEST(GcLog, TakesItsWordsInAnyCaseAndOffOverridesTheEnvironment) {
  const Words environment = {"HEAP_BUDDY_GCLOG=StdOut"};
  EXPECT_CONTAINS(record("a.log", kShortProgram, environment).out, "GC 0 ");
  EXPECT_EQ(record("b.log, gclog=OFF", kShortProgram, environment).out, "");
  EXPECT_EQ(run({"ls"}).out, "a.log\nb.log\n");
}

TEST(GcLog, GivesShortLinesATableOrJson) {
  const Words lines = lines_of(record("out.log,gclog=stdout", {program("Ages")}).out);
  ASSERT_EQ(lines.size(), 6U);
  EXPECT_TRUE(lines[0].starts_with("GC 0 minor (user request): pause ")) << lines[0];
  EXPECT_TRUE(lines[5].starts_with("GC 5 major (shutdown): pause ")) << lines[5];
  EXPECT_EQ(lines_of(record("out.log,quiet=on", {program("Ages")}, {"HEAP_BUDDY_GCLOG=stderr"}).err)
                .size(),
            6U);

  write_file("gc.txt", "earlier\n");
  record("out.log,gclog=gc.txt", {program("Ages")});
  const Words table = lines_of(read_file("gc.txt"));
  ASSERT_EQ(table.size(), 1U + 2 + 6 + 1);
  EXPECT_EQ(table[0], "earlier");
  EXPECT_CONTAINS(table[2], "pause_ms");
  EXPECT_CONTAINS(table[3], "n/a");
  EXPECT_CONTAINS(table.back(), "TOTAL");

  record("out.log,gclog=gc.jsonl", {program("Ages")});
  const Value::List rows = json_report({"gcstats", "out.log"})["rows"].list();
  const Words json_lines = lines_of(read_file("gc.jsonl"));
  ASSERT_EQ(json_lines.size(), rows.size());
  for (size_t gc = 0; gc < rows.size(); ++gc) {
    const Value line = parse_json(json_lines[gc]);
    EXPECT_EQ(line["reason"].text(), rows[gc]["reason"].text());
    EXPECT_EQ(line["freed_bytes"].count(), rows[gc]["freed_bytes"].count());
    EXPECT_NEAR(line["pause_ms"].number(), rows[gc]["pause_ms"].number(), 0.002);
  }
}

TEST(GcLog, WritesWhileTheProgramRuns) {
  Child child(profiled("out.log,gclog=stdout,collect-every=50ms", kWaitingProgram),
              module_environment());
  child.await_output("GC 1 major (collect-every)");
  EXPECT_EQ(child.wait().status, 0);
}

// The lines that start with `prefix`, up to the first figure or address that varies between runs.
// A sweep ends in the background, so the place of its line varies too.
Words log_lines(const Outcome& outcome, const std::string& prefix) {
  Words kept;
  for (const std::string& line : lines_of(outcome.out)) {
    if (line.starts_with(prefix) && !line.starts_with("Mono: GC_MAJOR_SWEEP")) {
      kept.push_back(line.substr(0, line.find_first_of("0123456789")));
    }
  }
  return kept;
}

TEST(Reasons, LeaveTheUsersOwnLogAsItWas) {
  for (const auto& [settings, prefix, has_lines] :
       {std::tuple{Words{}, "", false},
        {Words{"MONO_LOG_LEVEL=info", "MONO_LOG_MASK=gc"}, "Mono: GC_M", true},
        {Words{"MONO_LOG_LEVEL=debug", "MONO_LOG_MASK=asm"}, "Mono: ", true},
        {Words{"MONO_LOG_LEVEL=warning", "MONO_LOG_MASK=gc"}, "", false}}) {
    const Words expected = log_lines(run({"mono", program("Ages")}, settings), prefix);
    EXPECT_EQ(expected.empty(), !has_lines);
    EXPECT_EQ(log_lines(record("out.log", {program("Ages")}, settings), prefix), expected);
    EXPECT_CONTAINS(text_report({"records", "out.log"}), "user request");
  }
  record("out.log", {program("Ages")},
         {"MONO_LOG_LEVEL=info", "MONO_LOG_MASK=gc", "MONO_LOG_DEST=mono.txt"});
  EXPECT_CONTAINS(read_file("mono.txt"), "GC_MINOR");
}

TEST(Run, FindsTheModuleDumpsAtExitAndPassesOnTheStatus) {
  const Outcome outcome = heap_buddy({"run", "-o", "out.log", "--depth=1", "--", "mono",
                                      program("Faults"), "ExitWhileAllocating"});
  EXPECT_EQ(outcome.status, 7) << outcome.err;
  EXPECT_EQ(json_report({"summary", "out.log"})["options"].text(), "depth=1,native=on,dump=exit");
  EXPECT_TRUE(file_exists("out.log.1.heap"));
}

TEST(Run, ReachesMonoThroughAScriptAndPassesOnSignals) {
  Child child(Words{analyzer_path(), "run", "-o", "my \"run\".log", "--", "env", "mono"} +
              kWaitingProgram);
  child.await_output("ready");
  child.send_signal(SIGTERM);
  EXPECT_EQ(child.wait().status, 128 + SIGTERM);
  EXPECT_EQ(pid_in("my \"run\".log"), static_cast<uint64_t>(child.pid()));
}

TEST(Run, RefusesMistakes) {
  expect_refusal({"run"}, "nothing to run");
  expect_refusal({"run", "--sample=lots", "--", "mono", "app.exe"}, "sample: 'lots'");
  expect_refusal({"run", "--", "./no-such-program"}, "cannot run ./no-such-program");
}

TEST(Doctor, PrintsAFixThatWorks) {
  const Outcome well = heap_buddy({"doctor"}, module_environment());
  EXPECT_EQ(well.status, 0) << well.out;
  EXPECT_LACKS(well.out, "PROBLEM");

  // A Mono that cannot see the module, even on a machine where one is installed.
  write_file("blind-mono",
             "#!/bin/sh\n[ \"$1\" = --version ] || [ -n \"$LD_LIBRARY_PATH\" ] || exit 2\nexec "
             "mono \"$@\"\n");
  chmod("blind-mono", 0700);
  const Outcome ill = heap_buddy({"doctor", "./blind-mono"}, {"LD_LIBRARY_PATH="});
  EXPECT_EQ(ill.status, 1);
  const std::string fix = lines_of(ill.out).back();
  ASSERT_TRUE(fix.starts_with("fix      export LD_LIBRARY_PATH=")) << ill.out;
  EXPECT_EQ(run({"sh", "-c", fix.substr(3) + "; exec \"$0\" doctor ./blind-mono", analyzer_path()})
                .status,
            0);
  EXPECT_CONTAINS(heap_buddy({"doctor", "./no-mono"}).out, "apt-get install mono-runtime");
}

TEST(Install, GivesAProductThatWorksWhereverItIsPut) {
  const Outcome installed =
      run({"make", "-C", build_path(""), "install", "DESTDIR=" + current_folder(), "prefix=/p"},
          {"MAKEFLAGS="});
  ASSERT_EQ(installed.status, 0) << installed.err;
  EXPECT_TRUE(file_exists("p/share/man/man1/heap-buddy.1"));
  EXPECT_TRUE(file_exists("p/share/bash-completion/completions/heap-buddy"));
  EXPECT_CONTAINS(run({"p/bin/heap-buddy", "doctor"}).out, "/p/lib/heap-buddy\n");
  EXPECT_EQ(run(Words{"env", "-i", "PATH=/usr/bin:/bin", "p/bin/heap-buddy", "run", "mono"} +
                kShortProgram)
                .status,
            0);
  EXPECT_TRUE(json_report({})["complete"].truth());
  EXPECT_EQ(run(profiled("plain.log", kShortProgram), {"LD_LIBRARY_PATH=p/lib"}).err,
            "heap-buddy: recording to plain.log\n");
}

TEST(Manual, TheManPageRendersAndCompletionCompletes) {
  const Outcome page =
      run({"groff", "-man", "-Tascii", "-P-cbou", "-ww", build_path("heap-buddy.1")});
  EXPECT_EQ(page.err, "");
  EXPECT_CONTAINS(page.out, "--collect-every TIME");
  const auto complete = [](const std::string& words, int index) {
    return run({"bash", "-c",
                "source \"$0\"; COMP_WORDS=(heap-buddy " + words + "); COMP_CWORD=" +
                    std::to_string(index) + "; _heap_buddy; echo \"${COMPREPLY[*]}\"",
                build_path("completion/heap-buddy")})
        .out;
  };
  EXPECT_EQ(complete("back", 1), "backtraces\n");
  EXPECT_EQ(complete("summary out.log --hea", 3), "--header\n");
  EXPECT_EQ(complete("types out.log --gc p", 4), "peak\n");
}

}  // namespace
}  // namespace heapbuddy::test
