#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <map>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

// One way of running Mono.
struct Runtime {
  std::string name;
  Words environment = {};
  Words flags = {};
  std::string mono = "mono";
  std::string host = {};  // how the embedding host runs, if it is used

  bool is_interpreter() const { return flags == Words{"--interpreter"}; }
  bool is_boehm() const { return mono == "mono-boehm"; }
};

void PrintTo(const Runtime& runtime, std::ostream* out) { *out << runtime.name; }

std::vector<Runtime> runtimes() {
  const auto gc = [](const char* parameters) {
    return Words{std::string("MONO_GC_PARAMS=") + parameters};
  };
  std::vector<Runtime> all = {
      {"Default"},
      {"MarkSweep", gc("major=marksweep")},
      {"ConcurrentParallel", gc("major=marksweep-conc-par")},
      {"ParallelMinor", gc("minor=simple-par,nursery-size=32m")},
      {"SplitNursery", gc("minor=split")},
      {"TinyNursery", gc("nursery-size=64k")},
      {"Hybrid", {"MONO_THREADS_SUSPEND=hybrid"}},
      {"Cooperative", {"MONO_THREADS_SUSPEND=coop"}},
      {"Preemptive", {"MONO_THREADS_SUSPEND=preemptive", "MALLOC_ARENA_MAX=1"}},
      {"WithoutAot", {}, {"-O=-aot"}},
      {"Interpreter", {}, {"--interpreter"}},
      {"Boehm", {"MALLOC_ARENA_MAX=1"}, {}, "mono-boehm"},
      {"Embedded", {}, {}, "", "cleanup"},
      {"EmbeddedWithItsOwnSymbols", {}, {}, "", "own-symbols"},
      {"EmbeddedWithoutCleanup", {}, {}, "", "no-cleanup"},
  };
  if (const char* extra = std::getenv("MONO_EXTRA"); extra != nullptr && *extra != '\0') {
    all.push_back({"Extra", {}, {}, extra});
    all.push_back({"ExtraPreemptive", {"MONO_THREADS_SUSPEND=preemptive"}, {}, extra});
  }
  return all;
}

struct Place {
  const char* method;
  const char* marker;  // the comment on the line that allocates
};

struct Truth {
  const char* type;
  Place place;
  uint64_t bytes_each;
  uint64_t allocated;
  uint64_t live;
};

constexpr std::array<Truth, 13> kTruths = {{
    {"Plain", {"Objects", "// first plain"}, 24, 200'000, 2000},
    {"Plain", {"Objects", "// second plain"}, 24, 300, 300},
    {"Cloned", {"Objects", "// original"}, 32, 1, 0},
    {"Cloned", {"Objects", "// clone"}, 32, 500, 50},
    {"Reflected", {"Objects", "// reflection"}, 40, 400, 40},
    {"Boxed", {"Objects", "// boxing"}, 32, 600, 60},
    {"Element[]", {"ArraysAndStrings", "// small array"}, 72, 700, 70},
    {"Cell[,]", {"ArraysAndStrings", "// two dimensions"}, 64, 30, 3},
    {"Large[]", {"ArraysAndStrings", "// large array"}, 80'032, 200, 20},
    {"Pinned[]", {"PinnedHandles", "// pinned"}, 48, 90, 30},
    {"DiesOld", {"Aging", "// dies old"}, 24, 50'000, 500},
    {"Threaded", {"Worker", "// threaded"}, 24, 600'000, 1200},
    {"System.String", {"ArraysAndStrings", "// strings"}, 224, 800, 80},
}};

struct Sums {
  uint64_t objects = 0;
  uint64_t bytes = 0;
  uint64_t live_objects = 0;
  uint64_t live_bytes = 0;

  void add(const Value& row) {
    objects += row["allocated_objects"].count();
    bytes += row["allocated_bytes"].count();
    live_objects += row["live_objects"].count();
    live_bytes += row["live_bytes"].count();
  }
  bool operator==(const Sums&) const = default;
};

// By line; or by method, where the runtime gives no lines.
Sums sums_at(const Value& backtraces, const std::string& type, const Place& place, bool has_lines) {
  const uint64_t line = line_of("Known", place.marker);
  const auto is_there = [&](const Value& frame) {
    return frame["method"].text() == std::string("Known:") + place.method + " ()" &&
           (!has_lines ||
            (frame["file"].text().ends_with("Known.cs") && frame["line"].count() == line));
  };
  Sums sums;
  for (const Value& row : backtraces["rows"].list()) {
    const Value::List& frames = row["frames"].list();
    // Without lines, the short literals that the interpreter loads for the method's callees would
    // count as its own strings.
    if (!has_lines && type == "System.String" && row["average_size"].number() < 200) continue;
    if (row["type"].text() == type && std::any_of(frames.begin(), frames.end(), is_there)) {
      sums.add(row);
    }
  }
  return sums;
}

// The interpreter cannot tell two lines of one method apart.
std::vector<Truth> truths_for(const Runtime& runtime) {
  std::vector<Truth> truths;
  for (const Truth& truth : kTruths) {
    if (runtime.is_interpreter() && !truths.empty() &&
        truths.back().type == std::string(truth.type)) {
      truths.back().allocated += truth.allocated;
      truths.back().live += truth.live;
    } else {
      truths.push_back(truth);
    }
  }
  return truths;
}

class ExactCounts : public testing::TestWithParam<Runtime> {};

TEST_P(ExactCounts, EqualTheKnownTruthByTypeAndLine) {
  const Runtime& runtime = GetParam();
  const Words command =
      runtime.host.empty()
          ? profiled("out.log,quiet=on", runtime.flags + Words{program("Known")}, runtime.mono)
          : Words{build_path("embedding-host"), runtime.host, "heap-buddy:out.log,quiet=on",
                  program("Known")};
  const Outcome outcome = run(command, module_environment() + runtime.environment);
  ASSERT_EQ(outcome.status, 0) << outcome.out << outcome.err;
  EXPECT_CONTAINS(outcome.out, "kept 4323\n");
  EXPECT_LACKS(outcome.err, "heap-buddy: ");

  const Value backtraces = json_report({"backtraces", "out.log"});
  const Value types = json_report({"types", "out.log"});
  std::map<std::string, Sums> by_type;
  for (const Truth& truth : truths_for(runtime)) {
    SCOPED_TRACE(truth.place.marker);
    const Sums found = sums_at(backtraces, truth.type, truth.place, !runtime.is_interpreter());
    EXPECT_EQ(found.objects, truth.allocated);
    EXPECT_EQ(found.bytes, truth.allocated * truth.bytes_each);
    // Boehm takes any word that looks like a pointer for one, so it really does keep a few more.
    EXPECT_GE(found.live_objects, truth.live);
    EXPECT_LE(found.live_objects, truth.live + (runtime.is_boehm() ? 5 + truth.live / 20 : 0));
    EXPECT_EQ(found.live_bytes, found.live_objects * truth.bytes_each);
    Sums& total = by_type[truth.type];
    total = {total.objects + found.objects, total.bytes + found.bytes,
             total.live_objects + found.live_objects, total.live_bytes + found.live_bytes};
  }
  by_type.erase("System.String");  // the framework makes those too
  for (const auto& [type, expected] : by_type) {
    Sums found;
    found.add(row_where(types, "type", type));
    EXPECT_EQ(found, expected) << type;
  }

  // SGen copies a string to intern it, and announces the copy before it has a length.
  const Sums interned =
      sums_at(backtraces, "System.String", {"Interned", "// interning"}, !runtime.is_interpreter());
  EXPECT_EQ(interned.objects, runtime.is_boehm() ? 10U : 20U);
  EXPECT_EQ(interned.bytes, interned.objects * 2024);
  EXPECT_EQ(interned.live_bytes, 10U * 2024);

  const Value summary = json_report({"summary", "out.log"});
  const Value header = json_report({"summary", "out.log", "--header"});
  EXPECT_EQ(summary["complete"].truth(), runtime.host != "no-cleanup");
  EXPECT_GT(summary["resizes"].count(), 0U);
  EXPECT_EQ(summary["unwind"]["mismatches"].count(), 0U);
  for (const char* command : {"gcstats", "history", "graph"}) {
    const Value report = json_report({command, "out.log"});
    for (const Value& row : report["rows"].list()) {
      if (row["gc"].is_null() || row["heap_bytes"].is_null()) continue;
      EXPECT_GT(row["heap_bytes"].count(), 0U) << command;
    }
  }
  Sums all;
  for (const Value& row : types["rows"].list()) all.add(row);
  for (const Value& totals : {summary, header}) {
    Sums stated;
    stated.add(totals);
    EXPECT_EQ(stated, all);
  }
  for (const char* key : {"gcs", "resizes", "types", "backtraces"}) {
    EXPECT_EQ(header[key].count(), summary[key].count()) << key;
  }
}

INSTANTIATE_TEST_SUITE_P(Runtimes, ExactCounts, testing::ValuesIn(runtimes()),
                         [](const auto& test) { return test.param.name; });

}  // namespace
}  // namespace heapbuddy::test
