#include <gtest/gtest.h>

#include <map>
#include <sstream>
#include <tuple>

#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

using Counts = std::map<std::string, uint64_t>;

const Words kRealProgram = {"/usr/lib/mono/4.5/mono-api-info.exe",
                            "/usr/lib/mono/4.5/System.Numerics.dll"};

Counts counts_by_type(const Words& arguments, const char* key) {
  Counts counts;
  const Value report = json_report(Words{"types", "out.log"} + arguments);
  for (const Value& row : report["rows"].list()) {
    if (row[key].count() > 0) counts[row["type"].text()] = row[key].count();
  }
  return counts;
}

// The last table of "Bytes Count Average Name" that Mono's own analyzer prints.
Counts peer_counts(const std::string& report, const std::string& title) {
  const Outcome peer = run({"mprof-report", "--verbose", "--reports=" + report, "peer.mlpd"});
  EXPECT_EQ(peer.status, 0) << peer.err;
  std::istringstream lines(peer.out.substr(peer.out.rfind(title)));
  Counts counts;
  for (std::string line; std::getline(lines, line);) {
    std::istringstream cells(line);
    uint64_t bytes = 0;
    uint64_t objects = 0;
    uint64_t average = 0;
    std::string name;
    if (cells >> bytes >> objects >> average >> std::ws && std::getline(cells, name)) {
      counts[name.substr(0, name.find(" (bytes:"))] += objects;
    }
  }
  return counts;
}

TEST(Accounting, AgesAndWeightsEqualThoseWorkedOutByHand) {
  record("out.log", {program("Ages")});
  struct Expected {
    uint64_t allocated, live, allocated_age, live_age;
  };
  const std::array<Expected, 5> after = {{{6, 5, 5, 5},
                                          {6, 5, 10, 10},
                                          {10, 9, 5 * 3 + 4 * 1, 5 * 3 + 4 * 1},
                                          {10, 7, 2 * 3 + 3 * 4 + 4 * 2, 3 * 4 + 4 * 2},
                                          {10, 6, 2 * 3 + 2 + 3 * 5 + 3 * 3, 3 * 5 + 3 * 3}}};
  for (size_t gc = 0; gc < after.size(); ++gc) {
    SCOPED_TRACE(gc);
    const Value row =
        row_where(json_report({"types", "out.log", "--gc", std::to_string(gc)}), "type", "Aged");
    EXPECT_EQ(row["allocated_objects"].count(), after[gc].allocated);
    EXPECT_EQ(row["live_objects"].count(), after[gc].live);
    EXPECT_EQ(row["allocated_age"].count(), after[gc].allocated_age);
    EXPECT_EQ(row["allocated_weight"].count(), after[gc].allocated_age * 32);
    EXPECT_EQ(row["live_age"].count(), after[gc].live_age);
    EXPECT_EQ(row["live_weight"].count(), after[gc].live_age * 32);
  }
  const Value end = json_report({"types", "out.log"});
  EXPECT_TRUE(end["after_major"].truth()) << "a normal exit makes a last major collection";
  EXPECT_DOUBLE_EQ(row_where(end, "type", "Aged")["average_age"].number(), (32 + 6) / 10.0);
}

TEST(Accounting, LiveObjectsEqualTheLogProfilersHeapWalk) {
  record("out.log", Words{"--profile=log:heapshot,output=peer.mlpd"} + kRealProgram);
  const Counts walked = peer_counts("heapshot", "Heap shot ");
  ASSERT_GT(walked.size(), 30U);
  EXPECT_EQ(counts_by_type({"--gc", "last"}, "live_objects"), walked);
}

TEST(Accounting, AllocationsEqualTheLogProfilers) {
  record("out.log", Words{"--profile=log:alloc,maxframes=1,output=peer.mlpd"} + kRealProgram);
  Counts logged = peer_counts("alloc", "Allocation summary");
  Counts ours = counts_by_type({}, "allocated_objects");
  ASSERT_GT(logged.size(), 100U);
  // The peer has no name, or half a name, for a few classes that Mono loads while it starts.
  const auto merge = [](Counts& counts, const Words& names) {
    for (const std::string& name : names) {
      counts["early"] += counts[name];
      counts.erase(name);
    }
  };
  const std::string generic = "System.Collections.Generic.";
  merge(logged, {"unresolved class (nil)", generic + "List`1", generic + "Dictionary`2"});
  merge(ours,
        {"System.RuntimeType", "System.Threading.Thread", "System.Threading.InternalThread",
         generic + "List<System.String>", generic + "Dictionary<System.String,System.Object>"});
  EXPECT_EQ(ours, logged);
}

TEST(Accounting, EachTypeTableEqualsItsContexts) {
  struct Checker : ProfileObserver {
    int concurrent_majors = 0;
    void on_collection(const Profile& profile, const Collection& collection) override {
      concurrent_majors += collection.concurrent ? 1 : 0;
      std::vector<Counters> sums(profile.symbols.type_count());
      for (ContextId context = 0; context < profile.symbols.context_count(); ++context) {
        sums[profile.symbols.context(context).type] += profile.counters(context);
      }
      for (TypeId type = 0; type < sums.size(); ++type) {
        EXPECT_EQ(profile.type_table[type].live_objects, sums[type].live_objects);
        EXPECT_EQ(profile.type_table[type].live_bytes, sums[type].live_bytes);
      }
    }
  } checker;
  record("out.log", {program("Faults"), "Concurrent"});
  load_profile("out.log", {}, &checker);
  EXPECT_GT(checker.concurrent_majors, 0);
  EXPECT_EQ(counts_by_type({}, "live_objects")["Later"], 1'500'000U);
}

// unwind=verify checks the bits against a heap walk at every major, and warns if they differ.
TEST(Accounting, MarkBitsAgreeWithHeapWalksUnderEveryMajorCollector) {
  for (const std::string major : {"marksweep", "marksweep-conc", "marksweep-conc-par"}) {
    const Outcome outcome =
        record("out.log,quiet=on,unwind=verify", {program("Workloads"), "tree", "14", "12"},
               {"MONO_GC_PARAMS=nursery-size=256k,soft-heap-limit=2m,major=" + major});
    EXPECT_EQ(outcome.err, "");
    EXPECT_GE(json_report({"summary", "out.log"})["major_gcs"].count(), 3U) << major;
  }
}

TEST(Accounting, AMinorThatOverflowsIntoAMajorCountsAsTwo) {
  const Outcome outcome = record(
      "out.log", {program("Faults"), "Overflow"},
      {"MONO_GC_PARAMS=major=marksweep,no-concurrent-sweep,no-lazy-sweep,max-heap-size=28m"});
  const Profile profile = load_profile("out.log");
  int shared_pauses = 0;
  for (const Collection& collection : profile.collections) {
    shared_pauses += collection.phases_ns[kSuspend] ? 0 : 1;
  }
  EXPECT_GT(shared_pauses, 0);
  EXPECT_EQ(counts_by_type({}, "allocated_objects")["Later"], std::stoull(outcome.out));
  // The main thread's stack may still point at an object or two that it dropped.
  EXPECT_GE(counts_by_type({}, "live_objects")["Later"], 1000U);
  EXPECT_LE(counts_by_type({}, "live_objects")["Later"], 1004U);
}

TEST(Accounting, FiveGibibytesDoNotWrap) {
  record("out.log", {program("Faults"), "FiveGiB"});
  EXPECT_EQ(
      row_where(json_report({"types", "out.log"}), "type", "Marker[]")["allocated_bytes"].count(),
      uint64_t{5} << 30);
  EXPECT_CONTAINS(text_report({"summary", "out.log", "--header"}), "Allocated Bytes: 5.0 GB");
}

TEST(Accounting, SampledEstimatesAreCloseAndTotalsExact) {
  const Words workload = {program("Faults"), "MixedSizes"};
  record("exact.log", workload);
  record("out.log,sample=16k", workload);
  const Value exact = json_report({"types", "exact.log"});
  const Value sampled = json_report({"types", "out.log"});
  // 24 bytes, far below the interval, and 24 kB, just above it. The margins are over 5 sigma.
  for (const auto& [type, key, margin] : {std::tuple{"Marker", "allocated_bytes", 0.11},
                                          {"Marker", "live_objects", 0.15},
                                          {"Later[]", "allocated_bytes", 0.10}}) {
    const double truth = row_where(exact, "type", type)[key].number();
    EXPECT_NEAR(row_where(sampled, "type", type)[key].number(), truth, truth * margin)
        << type << key;
  }
  for (const char* key : {"allocated_objects", "allocated_bytes"}) {
    const uint64_t truth = json_report({"summary", "exact.log"})[key].count();
    EXPECT_EQ(json_report({"summary", "out.log", "--header"})[key].count(), truth);
    EXPECT_EQ(json_report({"summary", "out.log"})[key].count(), truth);
  }
  for (const char* command : {"summary", "history", "types", "backtraces"}) {
    EXPECT_CONTAINS(text_report({command, "out.log"}), "estimates");
    EXPECT_TRUE(json_report({command, "out.log"})["estimated"].truth());
    EXPECT_CONTAINS(heap_buddy({command, "out.log", "--csv"}).err, "estimates");
  }
}

TEST(Accounting, PastTheCapTypesStayExactUnderAnOverflowBacktrace) {
  record("out.log,max-contexts=500", {program("Workloads"), "contexts", "4", "2"});
  EXPECT_EQ(counts_by_type({}, "allocated_objects")["Small"], 20'000U);
  const Value summary = json_report({"summary", "out.log"});
  EXPECT_LE(summary["backtraces"].count(), 700U) << "a few for each site, of 10,000";
  EXPECT_GE(summary["overflow_objects"].count(), 19'000U);
  EXPECT_CONTAINS(text_report({"backtraces", "out.log", "--limit", "1"}), "(overflow: ");
}

TEST(Accounting, ALogsSizeFollowsSitesNotAllocations) {
  record("out.log", {program("Workloads"), "loop", "5000000", "1"});
  EXPECT_LT(read_file("out.log").size(), 100'000U);
}

}  // namespace
}  // namespace heapbuddy::test
