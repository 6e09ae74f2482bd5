// Holder censuses, on the real runtime: what they find, and that the program does not notice them.

#include <gtest/gtest.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <map>
#include <string>
#include <thread>
#include <tuple>
#include <vector>

#include "libheapbuddy/analysis/heap/census_paths.h"
#include "libheapbuddy/analysis/heap/dump_census.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "tests/support/files.h"
#include "tests/support/held_objects.h"
#include "tests/support/product.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kPlanted = 500;
// Enough for a child that lives long enough to be found.
constexpr const char* kLargeBallast = "700000";

class Holders : public Child {
 public:
  explicit Holders(const Words& arguments, const std::string& options = "",
                   const Words& environment = {}, const std::string& mono = "mono")
      : Child(profiled("out.log" + options, Words{program("Holders")} + arguments, mono),
              module_environment() + environment) {
    await_output("working");
  }

  void kill_and_wait() {
    send_signal(SIGKILL);
    EXPECT_EQ(wait().status, 128 + SIGKILL);
  }

  // The process that is tracing its heap now, or 0.
  pid_t tracer() const {
    std::error_code error;
    const std::string tasks = "/proc/" + std::to_string(pid()) + "/task";
    for (const auto& task : std::filesystem::directory_iterator(tasks, error)) {
      pid_t child = 0;
      std::string name;
      std::ifstream(task.path() / "children") >> child;
      std::getline(std::ifstream("/proc/" + std::to_string(child) + "/comm"), name);
      if (name.starts_with("heap-buddy trac")) return child;
    }
    return 0;
  }

  pid_t await_tracer() const {
    pid_t child = 0;
    EXPECT_TRUE(eventually([&] { return (child = tracer()) != 0; }));
    return child;
  }
};

std::vector<CensusHead> heads_of(const std::string& log = "out.log") {
  std::vector<CensusHead> heads;
  for (const PackedCensus& census : load_profile(log).censuses) heads.push_back(census.head());
  return heads;
}

Census latest_census() {
  const Profile profile = load_profile("out.log");
  if (profile.censuses.empty()) throw std::runtime_error("the log has no census");
  return profile.unpack(profile.censuses.back());
}

// The objects of a type, by their paths.
std::map<std::string, uint64_t> paths_to(const Census& census, const std::string& type) {
  const CensusPaths paths(census);
  std::map<std::string, uint64_t> objects;
  for (uint32_t node = 0; node < census.nodes.size(); ++node) {
    if (census.type_of(node).name == type) {
      objects[paths.text_of(node)] += census.nodes[node].own.objects;
    }
  }
  return objects;
}

MemberStates states_of(const Census& census, const std::string& type) {
  for (uint32_t node = 0; node < census.nodes.size(); ++node) {
    if (census.type_of(node).name == type && held_amounts(census)[node].objects > 40) {
      return census.nodes[node].states;
    }
  }
  throw std::runtime_error("the census lacks " + type);
}

void await_audits(uint64_t count) {
  ASSERT_TRUE(eventually([&] {
    if (heads_of().empty()) return false;
    const auto paths = paths_to(latest_census(), "Audit");
    return std::ranges::any_of(paths, [&](const auto& path) { return path.second >= count; });
  }));
}

using Paths = std::map<std::string, uint64_t>;

struct Setup {
  const char* name;
  Words environment = {};
  std::string options = {};
  std::string mono = "mono";
};

void PrintTo(const Setup& setup, std::ostream* out) { *out << setup.name; }

std::vector<Setup> setups() {
  std::vector<Setup> all = {
      {"Concurrent"},
      {"Serial", {"MONO_GC_PARAMS=major=marksweep", "MONO_THREADS_SUSPEND=coop"}},
      {"Parallel",
       {"MONO_GC_PARAMS=major=marksweep-conc-par,minor=simple-par",
        "MONO_THREADS_SUSPEND=preemptive"}},
      {"Sampled", {}, ",sample=8k"},
      {"Boehm", {}, "", "mono-boehm"}};
  if (const char* extra = std::getenv("MONO_EXTRA"); extra != nullptr && *extra != '\0') {
    all.push_back({"Extra", {}, "", extra});
  }
  return all;
}

class CensusOfKilledRun : public testing::TestWithParam<Setup> {};

INSTANTIATE_TEST_SUITE_P(All, CensusOfKilledRun, testing::ValuesIn(setups()),
                         testing::PrintToStringParamName());

TEST_P(CensusOfKilledRun, NamesEveryKindOfHolder) {
  Holders holders({"plant", "30000"}, GetParam().options, GetParam().environment, GetParam().mono);
  await_audits(300);
  holders.kill_and_wait();
  const bool is_boehm = GetParam().mono == "mono-boehm";

  const Census census = latest_census();
  EXPECT_TRUE(census.head.is_off_pause);
  const std::string stack = "thread stack (conservative) -> ";
  EXPECT_EQ(paths_to(census, "Span"), (Paths{{stack + "(Span.Parent)+", kPlanted}}));
  EXPECT_EQ(paths_to(census, "Draft"), (Paths{{stack + "Draft[*]", kPlanted}}));
  EXPECT_EQ(paths_to(census, "Buffered"),
            (Paths{{"thread static Holders.buffered -> Queue<Buffered>[*]", kPlanted}}));
  EXPECT_EQ(paths_to(census, "Lease"),
            (Paths{{"static Holders.leases -> Dictionary<Int32,Lease>[*].value", kPlanted - 1}}));
  ASSERT_EQ(paths_to(census, "Note").size(), 1U);
  const auto [note_path, notes] = *paths_to(census, "Note").begin();
  EXPECT_EQ(notes, kPlanted);
  EXPECT_TRUE(note_path.starts_with(is_boehm ? "static Holders.notes" : "static Holders.key"))
      << note_path;

  EXPECT_EQ(states_of(census, "Lease").disposed, kPlanted / 5);
  EXPECT_EQ(states_of(census, "System.Collections.Generic.Dictionary<System.Int32,Lease>").items,
            kPlanted - 1);
  const MemberStates timers = states_of(census, "System.Threading.Timer");
  EXPECT_EQ(timers.expiring, 40U);
  EXPECT_EQ(timers.overdue, 0U);
  EXPECT_NEAR(timers.latest_due_ms + milliseconds_of_us(census.head.time_us), 610'000, 10'000);

  const Value row = json_report({"why", "out.log", "Audit"})["rows"].list().at(0);
  EXPECT_EQ(row["path"].text(), "static Holders.server -> Server.audits -> List<Audit>[*]");
  if (GetParam().options.empty()) {
    EXPECT_EQ(row["frames"].list().at(0)["line"].count(), line_of("Holders", "// leak"));
  }
  EXPECT_FALSE(contains(text_report({"records", "out.log", "--all"}), "hunter"));
  for (const CollectionEntry& collection : load_profile("out.log").collections) {
    EXPECT_FALSE(is_forced_reason(collection.reason) && collection.kind == CollectionKind::kMajor);
  }
}

TEST(Censuses, AnswerForAKilledRunWithoutADump) {
  Holders holders({"leak", "20000"});
  await_audits(2500);
  holders.kill_and_wait();
  const uint64_t audits = paths_to(latest_census(), "Audit").begin()->second;
  const uint64_t audit_bytes = 32 + 432 + 40;

  const Value leaks = parse_json(heap_buddy({"leaks", "out.log", "--json"}).out);
  EXPECT_EQ(leaks["causes"].list().at(0)["held_by"].text(), "Holders.server -> Server.audits[*]");

  const Value types = json_report({"retained", "out.log"});
  EXPECT_EQ(row_where(types, "type", "Ballast")["objects"].count(), 20'000U);
  // An audit that is being made may have only some of its parts.
  EXPECT_NEAR(row_where(types, "type", "Audit")["retained_bytes"].count(), audits * audit_bytes,
              audit_bytes);
  const Value largest = json_report({"retained", "out.log", "--by", "object"})["rows"].list().at(0);
  EXPECT_EQ(largest["held_by"].text(), "static Holders.server");
  EXPECT_CONTAINS(text_report({"retained", "out.log", "--by", "tree"}), "(static Holders.server)");
  expect_refusal({"retained", "out.log", "--by", "site"}, "needs a heap dump");
  expect_refusal({"why", "out.log", "17"}, "only a heap dump has single objects");

  const Value::List moments = json_report({"graph", "out.log", "--by", "holder"})["rows"].list();
  ASSERT_EQ(moments.size(), heads_of().size());
  EXPECT_EQ(moments.back()["live_bytes"]["static Holders.ballast"].count(), 20'000U * 40 + 32);
  EXPECT_GE(moments.back()["live_bytes"]["Server.audits"].count(), (audits - 1) * audit_bytes);
  EXPECT_CONTAINS(text_report({"graph", "out.log", "--by", "holder"}), "Server.audits");
  EXPECT_CONTAINS(text_report({"top", "out.log", "--once"}), "Holders Server.audits");
  EXPECT_CONTAINS(
      text_report({"export", "out.log", "--format", "prometheus"}),
      "heap_buddy_holder_bytes{log=\"out.log\",holder=\"static Holders.ballast\"} 800032\n");
}

// Compares each census that came with a dump with the one that the analyzer takes of that dump.
void expect_censuses_equal_dumps() {
  const Profile profile = load_profile("out.log");
  const auto amounts_of = [](const Census& census) {
    std::map<uint64_t, std::tuple<uint64_t, uint64_t, uint64_t, std::optional<uint64_t>>> amounts;
    const CensusPaths paths(census);
    for (uint32_t index = 0; index < census.nodes.size(); ++index) {
      const CensusNode& node = census.nodes[index];
      if (paths.shape_of(index) == ShapeTable::kNoPath) continue;
      amounts[census.keys[index]] = {node.own.objects, node.own.bytes, node.unlisted.bytes,
                                     node.retained_bytes};
    }
    return amounts;
  };
  std::vector<uint64_t> known_paths;
  size_t compared = 0;
  for (const PackedCensus& packed : profile.censuses) {
    const Census logged = profile.unpack(packed);
    const auto dump = std::ranges::find(profile.dumps, logged.head.collection, &Dump::collection);
    if (dump != profile.dumps.end()) {
      const HeapGraph graph = load_heap(profile, dump->number).value();
      EXPECT_EQ(graph.size(), logged.head.reachable.objects);
      EXPECT_EQ(graph.total_bytes, logged.head.reachable.bytes);
      EXPECT_EQ(amounts_of(Census(census_of(graph, known_paths))), amounts_of(logged));
      EXPECT_GT(logged.nodes.size(), 10U);
      ++compared;
    }
    known_paths = logged.sorted_keys();
  }
  EXPECT_GT(compared, 0U);
}

TEST(Censuses, EqualADumpOfTheSameMomentHolderByHolder) {
  for (const char* mono : {"mono", "mono-boehm"}) {
    HeldObjects held("out.log", {}, mono);
    held.snapshot();
    held.snapshot();
    ASSERT_EQ(held.wait().status, 0);
    expect_censuses_equal_dumps();
  }
  const std::string tools = "/usr/lib/mono/4.5/";
  for (const Words& real : {Words{tools + "mcs.exe", "-unsafe", "-out:copy.exe",
                                  source_path("tests/programs/Faults.cs")},
                            Words{tools + "mono-api-info.exe", tools + "System.Xml.Linq.dll"}}) {
    record("out.log,dump-every=150ms,contents=off", real);
    expect_censuses_equal_dumps();
  }
}

// With unwind=verify, the counts after a major collection are checked against Mono's own walk.
TEST(Censuses, FindAfterAMinorWhatMonoKeepsAtAMajor) {
  Holders holders({"idle", "30000"}, ",unwind=verify");
  const std::string pid = std::to_string(holders.pid());
  text_report({"mark", pid, "promote"});
  text_report({"mark", pid, "finalize"});
  text_report({"snapshot", pid});
  text_report({"mark", pid, "compare"});
  holders.kill_and_wait();
  const Profile profile = load_profile("out.log");
  const std::vector<CensusHead> heads = heads_of();
  const CensusHead head = *std::ranges::find(heads, CensusTrigger::kDump, &CensusHead::trigger);
  EXPECT_EQ(profile.find_collection(head.collection)->kind, CollectionKind::kMinor);
  const Collection& major = profile.collections.back();
  ASSERT_TRUE(major.leaves_no_garbage());
  EXPECT_NEAR(head.reachable.objects, major.after.live_objects, 5);
  EXPECT_NEAR(head.reachable.bytes, major.after.live_bytes, 1000);
}

TEST(Censuses, ShowWhatADomainHeldBeforeItWasUnloaded) {
  for (const char* mono : {"mono", "mono-boehm"}) {
    ASSERT_EQ(
        run(profiled("out.log", {program("Holders"), "unload"}, mono), module_environment()).status,
        0);
    const Profile profile = load_profile("out.log");
    const auto unload =
        std::ranges::find(profile.censuses, CensusTrigger::kUnload,
                          [](const PackedCensus& one) { return one.head().trigger; });
    ASSERT_NE(unload, profile.censuses.end()) << mono;
    EXPECT_EQ(paths_to(profile.unpack(*unload), "Draft"),
              (Paths{{"static Plugin.drafts -> List<Draft>[*]", 3000}}));
    EXPECT_EQ(latest_census().head.trigger, CensusTrigger::kExit);
  }
}

// A thread in managed code cannot be stopped while its signal handler runs.
TEST(Censuses, AreTakenAtSigtermWhateverTheProgramIsDoing) {
  for (const char* mono : {"mono", "mono-boehm"}) {
    for (const char* mode : {"idle", "spin", "plant"}) {
      Holders holders({mode}, "", {}, mono);
      holders.send_signal(SIGTERM);
      ASSERT_TRUE(eventually([] { return load_profile("out.log").state != LogState::kRunning; }));
      EXPECT_EQ(holders.wait().status, 128 + SIGTERM);
      EXPECT_EQ(load_profile("out.log").state, LogState::kTerminated);
      const Census census = latest_census();
      EXPECT_EQ(census.head.trigger, CensusTrigger::kSignal) << mono << " " << mode;
      EXPECT_EQ(paths_to(census, "Span").begin()->second, kPlanted);
    }
  }
}

// A sender may signal the process and then its group, at any distance.
TEST(Censuses, AndTheLogsEndOutlastFurtherSignals) {
  for (const char* mode : {"idle", "spin", "plant"}) {
    Holders holders({mode});
    {
      const std::jthread sender([&](const std::stop_token& stop) {
        for (; !stop.stop_requested(); usleep(100)) holders.send_signal(SIGTERM);
      });
      ASSERT_TRUE(eventually([] { return load_profile("out.log").state != LogState::kRunning; }));
    }
    EXPECT_EQ(holders.wait().status, 128 + SIGTERM);
    EXPECT_EQ(load_profile("out.log").state, LogState::kTerminated) << mode;
    EXPECT_EQ(latest_census().head.trigger, CensusTrigger::kSignal) << mode;
  }
}

TEST(Censuses, LetTheLiveBytesOfATerminatedRunBeChecked) {
  Holders holders({"idle", "30000"});
  holders.send_signal(SIGTERM);
  ASSERT_TRUE(eventually([] { return load_profile("out.log").state != LogState::kRunning; }));
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-live", "1M"}).status, 1);
  EXPECT_EQ(heap_buddy({"check", "out.log", "--max-live", "2M"}).status, 0);
  EXPECT_EQ(
      heap_buddy({"check", "out.log", "--baseline", "out.log", "--max-increase", "10%"}).status, 0);
}

TEST(Censuses, TellOldGarbageFromLiveObjects) {
  Holders holders({"drop", "300000"}, ",native=on");
  ASSERT_TRUE(eventually([] {
    const Value parts = json_report({"memory", "out.log"});
    return !parts["rows"].list().empty() &&
           row_where(parts, "part", "garbage not yet collected")["bytes"].count() > 9'000'000;
  }));
  EXPECT_LT(row_where(json_report({"memory", "out.log"}), "part", "live objects")["bytes"].count(),
            4'000'000U);
}

TEST(Censuses, NeverStopAProgramThatDoesNotAllocate) {
  EXPECT_EQ(heap_buddy({"run", "-o", "out.log", "--", "mono", program("Holders"), "poll"}).status,
            0);
  for (const CollectionEntry& collection : load_profile("out.log").collections) {
    EXPECT_TRUE(is_after_main(collection)) << collection.reason;
  }
}

TEST(Censuses, OfAFewHugeArraysAreTakenOffThePause) {
  Holders holders({"table"});
  ASSERT_TRUE(eventually(
      [] { return !heads_of().empty() && heads_of().back().reachable.bytes > 40'000'000; }));
  EXPECT_LT(heads_of().back().reachable.objects, 15'000U);
  EXPECT_TRUE(heads_of().back().is_off_pause);
}

TEST(Attach, FollowsAProxyThatWasMadeBeforeIt) {
  Child holders({"mono", program("Holders"), "proxy"});
  holders.await_output("working");
  text_report({"attach", std::to_string(holders.pid()), "-o", "out.heap", "--force"});
  EXPECT_CONTAINS(json_report({"why", "out.heap", "Note"})["rows"].list().at(0)["path"].text(),
                  "static Holders.sink -> TransparentProxy._rp -> NoteProxy.note");
}

TEST(Censuses, AreLeftOutWithHoldersOff) {
  record("out.log,holders=off,dump=exit", {program("Holders"), "unload"});
  EXPECT_TRUE(heads_of().empty());
  expect_refusal({"graph", "out.log", "--by", "holder"}, "no holder census");
}

TEST(Censuses, SurviveThinning) {
  Holders holders({"plant"}, ",max-size=48k", {"MONO_GC_PARAMS=nursery-size=64k"});
  ASSERT_TRUE(eventually([] {
    const Profile profile = load_profile("out.log");
    return !profile.censuses.empty() &&
           profile.thinned_until_us > profile.censuses[0].head().time_us;
  }));
  holders.kill_and_wait();
  EXPECT_LE(read_file("out.log").size(), 48U << 10);
  EXPECT_EQ(paths_to(latest_census(), "Span").begin()->second, kPlanted);
}

TEST(TraceChild, IsUnseenByTheProgramAndDiesWithIt) {
  Holders holders({"neighbours", kLargeBallast});
  const std::string first = "/proc/" + std::to_string(holders.await_tracer());
  std::error_code error;
  for (const auto& entry : std::filesystem::directory_iterator(first + "/fd", error)) {
    const std::string target = std::filesystem::read_symlink(entry, error);
    EXPECT_FALSE(contains(target, "socket") || contains(target, "lock") ||
                 contains(target, ".log"));
  }
  await_audits(200);
  const std::string last = "/proc/" + std::to_string(holders.await_tracer());
  holders.kill_and_wait();
  EXPECT_TRUE(eventually([&] { return !file_exists(last + "/exe"); }, 5s));
}

TEST(TraceChild, MayBeKilledStoppedOrCrashedAndTheRecordingGoesOn) {
  for (const auto& [signal, cause] :
       std::map<int, std::string>{{SIGSEGV, "was killed"}, {SIGSTOP, "hung"}}) {
    Holders holders({"leak", "300000"});
    // A child may finish before the signal reaches it.
    ASSERT_TRUE(eventually([&] {
      if (const pid_t child = holders.tracer()) kill(child, signal);
      return !load_profile("out.log").notices.empty();
    }));
    const size_t earlier = heads_of().size();
    ASSERT_TRUE(eventually([&] { return heads_of().size() > earlier; }));
    EXPECT_FALSE(heads_of().at(earlier).is_off_pause);
    EXPECT_EQ(holders.wait().status, 0);
    EXPECT_CONTAINS(text_report({"summary", "out.log"}),
                    "the process that traced the heap " + cause);
    EXPECT_EQ(load_profile("out.log").state, LogState::kComplete);
  }
}

TEST(TraceChild, IsDoneWithoutWhereASandboxForbidsIt) {
  {
    Holders small({"sandboxed", "50000"});
    await_audits(10);
    EXPECT_FALSE(latest_census().head.is_off_pause);
    EXPECT_TRUE(load_profile("out.log").notices.empty());
  }
  Holders large({"sandboxed", kLargeBallast});
  ASSERT_TRUE(eventually([] { return !load_profile("out.log").notices.empty(); }));
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "no process could be made");
  text_report({"snapshot", std::to_string(large.pid())});
  EXPECT_EQ(json_report({"why", "out.log", "Ballast"})["objects"].count(), 700'000U);
  EXPECT_EQ(large.wait().status, 0);
}

TEST(TraceChild, ThatIsKilledLeavesItsDumpToThePause) {
  Holders holders({"idle", kLargeBallast}, ",holders=off");
  Child snapshot({analyzer_path(), "snapshot", std::to_string(holders.pid())});
  const pid_t child = holders.await_tracer();
  ASSERT_GT(child, 0);
  kill(child, SIGKILL);
  EXPECT_EQ(snapshot.wait().status, 0);
  EXPECT_EQ(json_report({"why", "out.log.1.heap", "Ballast"})["objects"].count(), 700'000U);
}

}  // namespace
}  // namespace heapbuddy::test
