// Programs that embed Mono: the module in them, and `run` and `doctor` on them.

#include <elf.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <csignal>
#include <cstring>
#include <filesystem>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <vector>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

namespace fs = std::filesystem;

constexpr int kHostedStatus = 5;
const Words kMissingInUnity = {"mono_thread_info_attach",
                               "mono_profiler_set_gc_handle_created_callback",
                               "mono_profiler_set_gc_handle_deleted_callback"};
// A renamed library no longer finds its class library by its own place.
const Words kAnywhere = {"MONO_PATH=/usr/lib/mono/4.5"};

std::string hosted() { return build_path("tests/end-to-end/hosts/Hosted.exe"); }

std::string mono_library(const std::string& collector) {
  return read_file("/usr/lib/libmono" + collector + "-2.0.so.1");
}

// A copy of Mono's library at `path`, which no longer exports `hidden`.
std::string fork_of(const std::string& collector, const Words& hidden,
                    const std::string& path = "./engine.so") {
  std::string library = mono_library(collector);
  for (const std::string& name : hidden) library.at(library.find('\0' + name + '\0') + 1) = '_';
  fs::create_directories(fs::path(path).parent_path());
  write_file(path, library);
  return path;
}

// Gives such a copy the symbol table of an unstripped library, in which the hidden names are whole.
void unstrip(const std::string& path, const std::string& collector) {
  std::string library = read_file(path);
  Elf64_Ehdr header;
  std::memcpy(&header, library.data(), sizeof(header));
  std::vector<Elf64_Shdr> sections(header.e_shnum);
  std::memcpy(sections.data(), &library.at(header.e_shoff), sections.size() * sizeof(Elf64_Shdr));
  Elf64_Shdr table = *std::ranges::find(sections, SHT_DYNSYM, &Elf64_Shdr::sh_type);
  Elf64_Shdr names = sections.at(table.sh_link);
  library += mono_library(collector).substr(names.sh_offset, names.sh_size);
  names.sh_offset = library.size() - names.sh_size;
  table.sh_type = SHT_SYMTAB;
  table.sh_link = sections.size();
  sections.insert(sections.end(), {names, table});
  header.e_shoff = library.size();
  header.e_shnum = sections.size();
  std::memcpy(library.data(), &header, sizeof(header));
  library.append(reinterpret_cast<char*>(sections.data()), sections.size() * sizeof(Elf64_Shdr));
  write_file(path, library);
}

Words host(const std::string& how, const std::string& library, const std::string& scenario = "") {
  return {build_path("private-host"), how, library, hosted(), scenario};
}

Words profile(const std::string& keys) {
  return module_environment() + kAnywhere +
         Words{"MONO_PROFILE=heap-buddy:out.log,quiet=on" + keys};
}

Outcome launch(const Words& options, const Words& command, const Words& environment = {}) {
  // Through a pipe, which is at its end only when the watcher has ended too.
  return run(Words{"bash", "-c", "\"$@\" 2>&1 | cat; exit ${PIPESTATUS[0]}", "bash",
                   analyzer_path(), "run", "-o", "out.log"} +
                 options + Words{"--"} + command,
             kAnywhere + environment);
}

size_t count_of(const std::string& part, const std::string& text) {
  size_t count = 0;
  for (size_t at = text.find(part); at != std::string::npos; at = text.find(part, at + 1)) ++count;
  return count;
}

// `kept` is 0 for a host that unloads the program's AppDomain.
void expect_recorded(const Outcome& outcome, uint64_t kept = 1000) {
  ASSERT_EQ(outcome.status, kHostedStatus) << outcome.out << outcome.err;
  EXPECT_EQ(allocated("Marker"), 3000U);
  EXPECT_GE(live("Marker"), kept);
  EXPECT_LE(live("Marker"), kept + 10);
  EXPECT_LACKS(outcome.out + outcome.err, "recorded:");
}

// The program fails unless dlsym(RTLD_NEXT) finds the preloaded library for the host.
TEST(StaticHost, ItsOwnCodeCountsAsALibraryAndMonosAsTheRuntime) {
  fs::copy(program("Natives"), "Natives.exe");
  write_file("Natives.exe.config",
             R"(<configuration><dllmap dll="planted" target="__Internal"/></configuration>)");
  const Outcome outcome = run(
      {build_path("static-host"), "plain", "heap-buddy:out.log,native=on", "Natives.exe", "engine"},
      module_environment() + kAnywhere + Words{"LD_PRELOAD=libplanted.so"});
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  const Value causes = growing_causes();
  EXPECT_EQ(row_where(causes, "type", "native mappings from static-host")["objects"].count(), 100);
  EXPECT_EQ(row_where(causes, "type", "native blocks from static-host")["objects"].count(), 80'000);
  const Value types = json_report({"types", "out.log", "--native"});
  EXPECT_EQ(row_where(types, "type", "mmap by static-host")["allocated_objects"].count(), 100);
  EXPECT_NEAR(row_where(types, "type", "malloc by static-host")["live_objects"].number(), 80'000,
              10);
}

TEST(PrivateHost, IsRecordedByItsOwnMonoEvenBesideAGlobalOne) {
  const Outcome alone = run(host("unity", fork_of("sgen", {})), profile(""));
  expect_recorded(alone);
  EXPECT_EQ(alone.err, "");
  EXPECT_CONTAINS(text_report({"backtraces", "out.log", "--match", "Marker"}),
                  "Fill ()  Hosted.cs:");

  const Outcome beside = run(host("unity", fork_of("boehm", {})),
                             profile("") + Words{"LD_PRELOAD=libmonosgen-2.0.so.1", "CLEAN_UP=no"});
  EXPECT_EQ(beside.status, 66) << beside.err;  // the host has seen the global one
  EXPECT_EQ(allocated("Marker"), 3000U);
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "boehm");
}

TEST(PrivateHost, ForcesCollectionsAndDumpsWithoutWhatUnityLacks) {
  for (const std::string collector : {"sgen", "boehm"}) {
    Child child(host("unity", fork_of(collector, kMissingInUnity), "wait"),
                profile(",native=on,collect-every=10ms") +
                    Words{collector == "boehm" ? "CLEAN_UP=no" : "CLEAN_UP=yes"});
    child.await_output("ready");
    EXPECT_TRUE(eventually([] { return live("Marker") < 1010 && live("Marker") > 0; }));
    EXPECT_EQ(heap_buddy({"snapshot", "out.log"}).status, 0);
    const Outcome outcome = child.wait();
    expect_recorded(outcome);
    EXPECT_EQ(count_of("this Mono lacks", outcome.err), 2U) << outcome.err;
    EXPECT_CONTAINS(text_report({"why", "Marker", "out.log"}), "Hosted.kept");
    EXPECT_CONTAINS(heap_buddy({"leaks", "out.log"}).out, "gc_handle_created");
  }
}

TEST(PrivateHost, EachMissingFunctionCostsOneFeatureAndOneNotice) {
  const Words hidden = {"mono_debug_init",
                        "mono_field_get_offset",
                        "mono_counter_get_name",
                        "mono_profiler_set_gc_handle_deleted_callback",
                        "mono_profiler_set_gc_finalized_object_callback",
                        "mono_profiler_set_assembly_unloading_callback",
                        "mono_profiler_set_method_free_callback"};
  const std::string library = fork_of("sgen", hidden);
  const Outcome outcome =
      run(host("godot", library),
          profile("") + Words{"MONO_ENV_OPTIONS=--profile=heap-buddy:out.log,native=on,dump=exit"});
  expect_recorded(outcome, 0);
  const Outcome doctor = heap_buddy({"doctor", library});
  EXPECT_EQ(doctor.status, 0);
  for (const std::string& name : hidden) {
    EXPECT_EQ(count_of(name, outcome.err), 1U) << outcome.err;
    EXPECT_CONTAINS(doctor.out, "limit    this Mono lacks " + name);
  }
  EXPECT_CONTAINS(doctor.out, "backtraces, native memory\n");
  EXPECT_FALSE(file_exists("out.log.1.heap"));
  EXPECT_CONTAINS(text_report({"backtraces", "out.log", "--match", "Marker"}), "Fill");
}

TEST(PrivateHost, RunsUnrecordedWithoutARequiredFunctionAndSaysSoOnce) {
  const std::string library = fork_of("boehm", {"GC_is_marked"});
  const Outcome outcome = launch({}, host("godot", library), {"CLEAN_UP=no"});
  EXPECT_EQ(outcome.status, kHostedStatus);
  EXPECT_EQ(outcome.out,
            "heap-buddy: nothing was recorded: this Mono does not export GC_is_marked, which tells "
            "what is alive; the program runs unrecorded\n");
  const Outcome doctor = heap_buddy({"doctor", library});
  EXPECT_EQ(doctor.status, 1);
  EXPECT_CONTAINS(doctor.out, "PROBLEM  this Mono does not export GC_is_marked");
}

TEST(PrivateHost, FollowsIncrementalBoehmByWhatOnlyTheSymbolTableHas) {
  const std::string library = fork_of("boehm", {"GC_is_marked", "GC_is_full_gc"});
  unstrip(library, "boehm");
  const Outcome outcome =
      run(host("unity", library), profile("") + Words{"CLEAN_UP=no", "GC_ENABLE_INCREMENTAL=1"});
  expect_recorded(outcome);
  EXPECT_EQ(outcome.err, "");
  const Outcome doctor = heap_buddy({"doctor", library});
  EXPECT_EQ(doctor.status, 0);
  EXPECT_LACKS(doctor.out, "limit  ");
}

TEST(PrivateHost, FreedDynamicMethodsLeaveNoNamesBehind) {
  for (const std::string keys : {",native=on", ",unwind=runtime"}) {
    const Outcome outcome = run(host("unity", "libmonosgen-2.0.so.1", "dynamic"), profile(keys));
    expect_recorded(outcome);
    std::set<std::string> addresses;
    std::istringstream lines(outcome.out);
    for (std::string line; std::getline(lines, line);) addresses.insert(line);
    ASSERT_LT(addresses.size() + 10, count_of("freed", outcome.out)) << "no address was used again";

    std::map<std::string, uint64_t> objects;
    const Value report = json_report({"backtraces", "out.log"});
    for (const Value& row : report["rows"].list()) {
      if (row["type"].text() != "Odd" && row["type"].text() != "Even") continue;
      const std::string method = row["frames"].list().front()["method"].text();
      EXPECT_CONTAINS(row["frames"].list().at(1)["method"].text(), "RunDynamic");
      objects[method.substr(method.find("Dynamic"))] += row["allocated_objects"].count();
    }
    for (uint64_t number = 0; number < 400; ++number) {
      EXPECT_EQ(objects["Dynamic" + std::to_string(number) + " ()"], number % 7 + 1) << keys;
    }
  }
}

TEST(Launcher, ReachesEachKindOfHost) {
  const std::string library = fork_of("sgen", {});
  for (const Words& options : {Words{"--preload=off"}, Words{}}) {
    for (const std::string how : {"unity", "godot", options.empty() ? "plain" : "unity"}) {
      SCOPED_TRACE(how);
      fs::remove("out.log");
      const Outcome outcome = launch(options, host(how, library), {"MONO_ENV_OPTIONS=--debug"});
      expect_recorded(outcome, how == "godot" ? 0 : 1000);
      EXPECT_EQ(count_of("recording", outcome.out), 1U) << outcome.out;
    }
  }
}

TEST(Launcher, PreloadsThroughAScriptThatMovesAndReplacesTheLibraryPath) {
  const Words script = Words{"sh", "-c", "cd /; LD_LIBRARY_PATH=/nowhere exec \"$@\"", "sh"} +
                       host("plain", "libmonosgen-2.0.so.1");
  const Outcome without = launch({}, script);
  EXPECT_EQ(without.status, kHostedStatus);
  EXPECT_CONTAINS(without.out, "nothing was recorded: ");
  EXPECT_CONTAINS(without.out, "--preload=on");
  expect_recorded(launch({"--preload=on"}, script));
}

TEST(Launcher, WarnsWhileAMonoRunsWithoutTheModule) {
  Child child(Words{"sh", "-c", "exec \"$@\" 2>&1", "sh", analyzer_path(), "run", "--preload=off"} +
              host("plain", "libmonosgen-2.0.so.1", "wait"));
  child.await_output("nothing is being recorded: process " + std::to_string(child.pid()));
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, kHostedStatus);
  EXPECT_CONTAINS(outcome.out,
                  "reads neither MONO_PROFILE nor MONO_ENV_OPTIONS; run it with --preload=on");
}

TEST(Launcher, SaysWhenNoMonoRanButWaitsForOneInTheBackground) {
  const Outcome none = launch({}, {"sh", "-c", "exit 3"});
  EXPECT_EQ(none.status, 3);
  EXPECT_CONTAINS(none.out, "nothing was recorded: sh started no Mono");
  const Outcome late = launch({}, {"sh", "-c", "(sleep 0.3; mono \"$0\") & exit 5", hosted()});
  expect_recorded(late);
}

// uWSGI loads Mono with a plugin, starts it in each worker, and never asks for a profiler.
TEST(Launcher, RecordsEachWorkerOfUwsgi) {
  Child child(Words{"sh", "-c", "exec \"$@\" 2>&1", "sh", analyzer_path(), "run"} +
              Words{"-o", "out.log", "--preload=on", "--", "uwsgi_mono", "--socket", "./socket",
                    "--master", "--processes", "2", "--die-on-term", "--mono-assembly", hosted(),
                    "--mono-exec", hosted()});
  Words logs;
  ASSERT_TRUE(eventually([&] {
    logs.clear();
    for (const fs::directory_entry& entry : fs::directory_iterator(".")) {
      const std::string name = entry.path().filename();
      if (name.starts_with("out.log") && entry.is_regular_file() &&
          heap_buddy({"types", name, "--match", "Marker"}).out.find("1,000") != std::string::npos) {
        logs.push_back(name);
      }
    }
    return logs.size() == 2;
  }));
  child.send_signal(SIGTERM);
  const Outcome outcome = child.wait();
  EXPECT_EQ(outcome.status, 0) << outcome.out;
  for (const std::string& log : logs) EXPECT_EQ(allocated("Marker", log), 3000U);
}

TEST(HostFiles, DoctorFindsTheMonoOfAGameWithoutStartingIt) {
  fs::copy_file("/bin/false", "Game.x86_64");
  EXPECT_CONTAINS(heap_buddy({"doctor", "./Game.x86_64"}).out, "PROBLEM  found no Mono");

  fs::create_directories("Game_Data/il2cpp_data");
  EXPECT_CONTAINS(heap_buddy({"doctor", "./Game.x86_64"}).out,
                  "PROBLEM  this game was built with IL2CPP");
  EXPECT_EQ(launch({}, {"./Game.x86_64"}).out,
            "heap-buddy: nothing will be recorded: this game was built with IL2CPP, and has no "
            "Mono; build it with Mono 6 for this processor, with Mono's functions exported\n");

  const std::string path = "Game_Data/MonoBleedingEdge/x86_64/libmonobdwgc-2.0.so";
  fork_of("boehm", kMissingInUnity + Words{"GC_is_full_gc"}, path);
  write_file("monopoly.sh", "#!/bin/sh\ntouch started\n");
  fs::permissions("monopoly.sh", fs::perms::owner_all);
  for (const std::string& name : Words{"./Game.x86_64", ".", "./monopoly.sh", path}) {
    const Outcome doctor = heap_buddy({"doctor", name});
    EXPECT_EQ(doctor.status, 0) << doctor.out;
    EXPECT_CONTAINS(doctor.out, path + ", with Boehm");
    EXPECT_EQ(count_of("limit  ", doctor.out), 3U) << doctor.out;
  }
  EXPECT_FALSE(file_exists("started"));
  EXPECT_CONTAINS(heap_buddy({"doctor", build_path("embedding-host")}).out, "with SGen");
}

TEST(HostFiles, DoctorNamesAMonoThatIsTooOldForeignOrDamaged) {
  const auto problem_of = [](const std::string& library) {
    const Outcome doctor = heap_buddy({"doctor", library});
    EXPECT_EQ(doctor.status, 1);
    return doctor.out;
  };
  EXPECT_CONTAINS(problem_of(fork_of("sgen", {"mono_profiler_create"})), "older than 5.6");
  std::string library = read_file(fork_of("sgen", {}));
  write_file("engine.so", library.substr(0, 5000));
  EXPECT_CONTAINS(problem_of("./engine.so"), "found no Mono");
  library[4] = 1;  // 32-bit
  write_file("engine.so", library);
  EXPECT_CONTAINS(problem_of("./engine.so"), "another processor");
}

}  // namespace
}  // namespace heapbuddy::test
