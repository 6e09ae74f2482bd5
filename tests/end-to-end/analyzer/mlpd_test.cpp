#include <gtest/gtest.h>

#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <map>
#include <sstream>

#include "tests/support/product.h"
#include "tests/support/refusal.h"

// Files of Mono's own log profiler, checked against mprof-report.
namespace heapbuddy::test {
namespace {

using Totals = std::map<std::string, std::pair<uint64_t, uint64_t>>;  // objects and bytes

constexpr const char* kFile = "out.mlpd";
constexpr const char* kUnnamed = "unresolved class";
const Words kSmallNursery = {"MONO_GC_PARAMS=nursery-size=256k"};

Words runtimes() {
  const char* const extra = std::getenv("MONO_EXTRA");
  return extra != nullptr && *extra != '\0' ? Words{"mono", extra} : Words{"mono"};
}

Words logged(const std::string& options, const Words& arguments, const std::string& mono = "mono") {
  run({"rm", "-f", kFile});
  return Words{mono, "--profile=log:" + options + ",output=" + kFile} + arguments;
}

void record_orders(const std::string& options, const Words& words,
                   const std::string& mono = "mono") {
  const Outcome outcome =
      run(logged(options, Words{program("Orders")} + words, mono), kSmallNursery);
  ASSERT_EQ(outcome.status, 0) << outcome.err;
}

struct PeerReport {
  Totals types;
  std::map<std::string, uint64_t> backtrace_bytes;  // by the type, then the methods inward

  // mprof-report never names a vtable that it has met before the event which names it.
  std::string name_for(const std::string& type) const {
    return types.contains(type) ? type : kUnnamed;
  }
};

// The last table under `title`: "Bytes Count Average Name", each with its backtraces.
PeerReport peer_report(const Words& options, const std::string& title) {
  const Outcome peer = run(Words{"mprof-report", "--verbose"} + options + Words{kFile});
  EXPECT_EQ(peer.status, 0) << peer.err;
  std::istringstream lines(peer.out.substr(peer.out.rfind(title)));
  PeerReport report;
  std::string type;
  std::vector<std::pair<std::string, uint64_t>> traces;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    uint64_t bytes = 0;
    uint64_t objects = 0;
    uint64_t average = 0;
    if (line.ends_with(" bytes from:")) {
      cells >> bytes;
      traces.emplace_back(type, bytes);
    } else if (line.starts_with("\t\t") && !traces.empty()) {
      if (!line.starts_with("\t\t(wrapper ") || line.starts_with("\t\t(wrapper dynamic-method")) {
        traces.back().first += ";" + line.substr(2);
      }
    } else if (cells >> bytes >> objects >> average >> std::ws && std::getline(cells, type)) {
      type = type.starts_with(kUnnamed) ? kUnnamed : type.substr(0, type.find(" (bytes:"));
      report.types[type].first += objects;
      report.types[type].second += bytes;
    }
  }
  for (const auto& [trace, bytes] : traces) {
    if (contains(trace, ";")) report.backtrace_bytes[trace] += bytes;
  }
  return report;
}

Totals totals_of(const Value& report, const std::string& objects, const std::string& bytes,
                 const PeerReport& peer) {
  Totals totals;
  for (const Value& row : report["rows"].list()) {
    if (row[objects].count() == 0) continue;
    auto& total = totals[peer.name_for(row["type"].text())];
    total = {total.first + row[objects].count(), total.second + row[bytes].count()};
  }
  return totals;
}

void expect_peers_allocations() {
  const PeerReport peer =
      peer_report({"--reports=alloc", "--traces", "--maxframes=1000"}, "Allocation summary");
  ASSERT_GT(peer.types.size(), 10U);
  EXPECT_EQ(totals_of(json_report({"types", kFile}), "allocated_objects", "allocated_bytes", peer),
            peer.types);

  std::map<std::string, uint64_t> backtrace_bytes;
  const Value backtraces = json_report({"backtraces", kFile});
  for (const Value& row : backtraces["rows"].list()) {
    std::string methods;
    for (const Value& frame : row["frames"].list()) methods.insert(0, ";" + frame["method"].text());
    if (methods.empty()) continue;
    backtrace_bytes[peer.name_for(row["type"].text()) + methods] += row["allocated_bytes"].count();
  }
  ASSERT_GT(backtrace_bytes.size(), 5U);
  EXPECT_EQ(backtrace_bytes, peer.backtrace_bytes);
}

void expect_both_leaks() {
  const Value leaks = json_report({"leaks", kFile});
  EXPECT_EQ(leaks["verdict"].text(), "leak");
  const Value::List& causes = leaks["causes"].list();
  ASSERT_EQ(causes.size(), 2U);
  EXPECT_EQ(causes[0]["type"].text(), "Order");
  EXPECT_EQ(causes[0]["held_by"].text(), "Orders.(List<Order> at 0)[*]");
  EXPECT_EQ(causes[1]["type"].text(), "Listener");
  EXPECT_EQ(causes[1]["held_by"].text(), "Orders.(Tick at 8)");
}

TEST(Mlpd, ARealProgramsAllocationsEqualMprofReports) {
  for (const std::string& mono : runtimes()) {
    const std::filesystem::path prefix =
        mono == "mono" ? "/usr" : std::filesystem::path(mono).parent_path().parent_path();
    const Words tool = {prefix / "lib/mono/4.5/mono-api-info.exe", program("Orders")};
    ASSERT_EQ(run(logged("alloc", tool, mono)).status, 0);
    expect_peers_allocations();
  }
}

TEST(Mlpd, ThreadsAndEveryOtherEventLeaveTheFiguresExact) {
  for (const std::string& mono : runtimes()) {
    record_orders("alloc,heapshot,zip,legacy,jit,sample,counters", {"leak"}, mono);
    expect_peers_allocations();
    const PeerReport peer = peer_report({"--reports=heapshot"}, "Heap shot ");
    EXPECT_EQ(totals_of(json_report({"retained", kFile}), "objects", "shallow_bytes", peer),
              peer.types);
    const Value types = json_report({"types", kFile, "--gc", "last"});
    for (const auto& [type, live] : totals_of(types, "live_objects", "live_bytes", peer)) {
      EXPECT_EQ(live.first, peer.types.at(type).first) << type;
    }
    EXPECT_EQ(json_report({"summary", kFile})["state"].text(), "complete");
    expect_both_leaks();
  }
}

// Here mprof-report is no check: it keeps a vtable's first name when Mono reuses the address.
TEST(Mlpd, ObjectsAreFollowedThroughMovesAndUnloads) {
  record_orders("alloc,heapshot", {"leak", "domains"});
  const Value item = row_where(json_report({"types", kFile}), "type", "PluginItem");
  EXPECT_EQ(item["allocated_objects"].count(), 1500U);
  EXPECT_EQ(item["live_objects"].count(), 0U);
  EXPECT_EQ(json_report({"why", kFile, "Order"})["rows"].list().at(0)["objects"].count(), 3000U);
  const Value order =
      row_where(json_report({"backtraces", kFile, "--match", "Take"}), "type", "Order");
  EXPECT_EQ(order["live_objects"].count(), 3000U);
  EXPECT_EQ(order["frames"].list().at(0)["method"].text(), "Orders:Take (bool)");
  expect_both_leaks();
}

TEST(Mlpd, ObjectsAreFollowedThroughASplitNursery) {
  ASSERT_EQ(run(logged("alloc,heapshot", {program("Orders"), "leak"}),
                {"MONO_GC_PARAMS=minor=split,nursery-size=256k"})
                .status,
            0);
  const Value rows = json_report({"backtraces", kFile, "--match", "Take"});
  EXPECT_EQ(row_where(rows, "type", "Order")["live_objects"].count(), 3000U);
}

TEST(Mlpd, WithCallsTheBacktracesAreTheMethodsEntered) {
  record_orders("alloc,calls", {});
  expect_peers_allocations();
}

TEST(Mlpd, AKilledRunNamesItsLeaks) {
  Child child(logged("alloc,heapshot", {program("Orders"), "leak", "wait"}), kSmallNursery);
  child.await_output("ready");
  // The profiler's writer may lag.
  ASSERT_TRUE(eventually([] { return json_report({"summary", kFile})["dumps"].count() >= 10; }));
  child.send_signal(SIGKILL);
  child.wait();
  EXPECT_EQ(json_report({"summary", kFile})["state"].text(), "killed");
  expect_both_leaks();
  EXPECT_EQ(allocated("Order", kFile), 3000U);
}

TEST(Mlpd, AHealthyRunIsClearAndEveryReportWorks) {
  record_orders("alloc,heapshot", {});
  EXPECT_EQ(json_report({"leaks", kFile})["verdict"].text(), "none");
  EXPECT_EQ(heap_buddy({"check", kFile, "--no-leaks", "--max-live", "1M"}).status, 0);
  EXPECT_EQ(heap_buddy({"check", kFile, "--max-live", "1k"}).status, 1);
  EXPECT_CONTAINS(text_report({"churn", kFile}), "Orders.Serve");
  EXPECT_CONTAINS(text_report({"tree", kFile, "--gc", "peak"}), "Orders.Take");
  EXPECT_CONTAINS(text_report({"graph", kFile, "--by", "holder"}), "Orders.(List<Order> at 0)");
  EXPECT_CONTAINS(text_report({"export", kFile, "--format", "massif"}), "Orders:Take");
  EXPECT_CONTAINS(text_report({"diff", kFile, "--from-dump", "1"}), "heapshot 1");
  EXPECT_TRUE(contains(text_report({"html", kFile}), "Orders.Take"));
  // The program's ten, and the shutdown's.
  EXPECT_EQ(json_report({"gcstats", kFile})["major_gcs"].count(), 11U);
  for (const Words& command : {Words{"waste", kFile}, Words{"inspect", kFile, "Order"},
                               Words{"export", kFile, "--format", "hprof", "-o", "out.hprof"}}) {
    expect_refusal(command, "no option of the log profiler");
  }
  run({"cp", kFile, "other.mlpd"});
  expect_refusal({"html", kFile, "-o", "other.mlpd"}, "recording");
}

TEST(Mlpd, WithoutHeapshotsNothingIsCalledLive) {
  record_orders("alloc", {"leak"});
  const Value order = row_where(json_report({"types", kFile}), "type", "Order");
  EXPECT_EQ(order["allocated_objects"].count(), 3000U);
  for (const char* key : {"live_objects", "live_bytes", "average_age"}) {
    EXPECT_TRUE(order[key].is_null()) << key;
  }
  const Value summary = json_report({"summary", kFile});
  for (const char* key : {"live_bytes", "peak_live_bytes", "peak_upper_bytes", "profiler_bytes"}) {
    EXPECT_TRUE(summary[key].is_null()) << key;
  }
  const Value last = json_report({"gcstats", kFile})["rows"].list().back();
  EXPECT_TRUE(last["live_bytes"].is_null());
  EXPECT_TRUE(last["freed_bytes"].is_null());
  const Value leaks = json_report({"leaks", kFile});
  EXPECT_EQ(leaks["verdict"].text(), "unknown");
  EXPECT_CONTAINS(leaks["next_step"].text(), "--profile=log:alloc,heapshot");
  EXPECT_EQ(heap_buddy({"check", kFile, "--max-live", "1k"}).status, 2);
  EXPECT_TRUE(contains(text_report({"html", kFile}), "The file has no heapshot"));
  for (const char* command : {"retained", "graph", "tree", "history"}) {
    expect_refusal({command, kFile}, "needs a heapshot");
  }
}

TEST(Mlpd, HeapshotsAloneShowTheHolders) {
  record_orders("heapshot", {"leak"});
  expect_both_leaks();
  const Value types = json_report({"types", kFile});
  const PeerReport peer = peer_report({"--reports=heapshot"}, "Heap shot ");
  EXPECT_EQ(totals_of(types, "live_objects", "live_bytes", peer), peer.types);
  EXPECT_TRUE(row_where(types, "type", "Order")["allocated_bytes"].is_null());
  EXPECT_TRUE(json_report({"summary", kFile})["allocated_bytes"].is_null());
  for (const char* command : {"backtraces", "churn"}) {
    expect_refusal({command, kFile}, "needs allocations");
  }
  record_orders("heapshot", {});
  EXPECT_EQ(json_report({"leaks", kFile})["verdict"].text(), "none");
}

TEST(Mlpd, TheDefaultOptionsRecordNothingOfMemory) {
  record_orders("nocalls", {"leak"});
  EXPECT_TRUE(json_report({"summary", kFile})["gcs"].is_null());
  EXPECT_EQ(json_report({"leaks", kFile})["verdict"].text(), "unknown");
  for (const char* command : {"types", "gcstats", "retained", "html"}) {
    expect_refusal({command, kFile}, "record with --profile=log:alloc,heapshot");
  }
}

TEST(Mlpd, RecordedFilesOfEarlierMonosRead) {
  for (const int version : {13, 16, 17}) {
    const std::string path = source_path("tests/data/version" + std::to_string(version) + ".mlpd");
    const Value summary = json_report({"summary", path});
    EXPECT_EQ(summary["format_version"].integer(), version);
    EXPECT_EQ(summary["state"].text(), "complete");
    write_file(kFile, read_file(path));
    expect_peers_allocations();
    const Value why = json_report({"why", path, "Kept"})["rows"].list().at(0);
    EXPECT_EQ(why["objects"].count(), 60U);
  }
}

TEST(ForeignFiles, AreRefusedWithTheirTools) {
  using namespace std::string_literals;
  const std::string rest(200, 'x');
  const std::vector<std::array<std::string, 3>> files = {
      {"Nettrace\x14\0\0\0!FastSerialization.1"s, "a.nettrace", "dotnet-trace"},
      {"\x14\0\0\0!FastSerialization.1"s, "a.gcdump", "dotnet-gcdump"},
      {"JAVA PROFILE 1.0.2\0"s, "a.hprof", "VisualVM"},
      {"\xcd\xcd\xab\xae", "a.snap", "Unity's Memory Profiler"},
      {"\x7f\x45LF\2\1\1\0\0\0\0\0\0\0\0\0\4\0"s, "core.123", "gdb"},
      {"MDMP", "a.dmp", "WinDbg"}};
  for (const auto& [start, name, tool] : files) {
    write_file("renamed", start + rest);
    write_file(name, rest);
    for (const char* command : {"summary", "leaks", "retained"}) {
      expect_refusal({command, "renamed"}, tool);
      expect_refusal({command, name}, tool);
    }
  }
  expect_refusal({"summary", analyzer_path()}, "not a heap-buddy log");
}

}  // namespace
}  // namespace heapbuddy::test
