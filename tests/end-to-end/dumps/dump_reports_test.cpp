#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/holders.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/report/heap/dump_diff.h"
#include "tests/support/held_objects.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

constexpr const char* kToReceipts = "static Bus.Tick -> Action.delegates[*] -> Action.m_target";
constexpr uint64_t kReceiptBytes = 24;
constexpr uint64_t kLinesBytes = 1032;

using Paths = std::map<std::string, uint64_t>;

Paths paths_of(const Value& why, const std::string& type) {
  Paths paths;
  for (const Value& row : why["rows"].list()) {
    if (row["type"].text() == type) paths[row["path"].text()] += row["objects"].count();
  }
  return paths;
}

std::string dump_of_held_objects(const std::string& options = "out.log") {
  HeldObjects app(options);
  std::string dump = app.snapshot();
  app.finish();
  return dump;
}

std::map<std::string, Paths> planted_paths() {
  return {{"Receipt", {{kToReceipts, 200}}},
          {"InBase", {{"static Roots.Owner -> Owner.Inherited", 1}}},
          {"InStructField", {{"static Roots.Owner -> Owner.Outer.Inner.Target", 1}}},
          {"InStructArray", {{"static Roots.Owner -> Owner.Slots[*].Inner.Target", 300}}},
          {"InStaticStruct", {{"static Roots.Struct.Inner.Target", 1}}},
          {"InGrid", {{"static Roots.Grid[*]", 1}}},
          {"InList", {{"static Roots.List -> List<InList>[*]", 40}}},
          {"AsKey", {{"static Roots.Map -> Dictionary<AsKey,AsValue>[*].key", 40}}},
          {"AsValue", {{"static Roots.Map -> Dictionary<AsKey,AsValue>[*].value", 40}}},
          {"InConcurrent",
           {{"static Roots.Shared -> ConcurrentDictionary<Int32,InConcurrent>[*].value", 40}}},
          {"InChain",
           {{"static Roots.Chain -> Link.Cargo", 1},
            {"static Roots.Chain -> (Link.Next)+ -> Link.Cargo", 99}}},
          {"OnStack", {{"stack of \"Keeper\" (conservative)", 1}}},
          {"InThreadStatic", {{"thread static of \"Keeper\"", 1}}},
          {"ByHandle", {{"GC handle", 7}}},
          {"Pinned", {{"pinned GC handle", 3}}},
          {"BehindFinalizer", {{"finalizer queue -> Finalizable.Cargo", 5}}},
          {"OfLiveKey", {{"static Roots.Key -> TableKey as ConditionalWeakTable key", 1}}},
          {"OfDeadKey", {}},
          {"OnlyWeak", {}}};
}

void expect_every_root_named(const std::string& dump) {
  const Value why = json_report({"why", dump, ""});
  for (const auto& [type, paths] : planted_paths()) EXPECT_EQ(paths_of(why, type), paths) << type;
  EXPECT_EQ(why["no_path_objects"].count(), 0U);
  EXPECT_TRUE(row_where(why, "type", "OnStack")["conservative"].truth());

  const Value handles = row_where(why, "type", "ByHandle");
  EXPECT_EQ(handles["root_kind"].text(), "gc_handle");
  EXPECT_EQ(handles["frames"].list().at(0)["line"].count(), line_of("HeldObjects", "// handles"));
}

TEST(Why, NamesEachKindOfRoot) {
  const std::string dump = dump_of_held_objects();
  ASSERT_EQ(std::remove("out.log"), 0) << "a dump needs no log";
  expect_every_root_named(dump);
  EXPECT_CONTAINS(read_file(dump), std::string("s\0e\0c\0r\0e\0t", 11));
}

TEST(Why, NamesEachKindOfRootUnderBoehm) {
  std::map<std::string, Paths> planted = planted_paths();
  planted["Pinned"] = {{"GC handle", 3}};
  planted["OfLiveKey"] = planted["OfDeadKey"] = {
      {"static Roots.Table -> ConditionalWeakTable<TableKey,Object>.data[*].value", 1}};
  for (const auto& [options, mode] : {std::pair{"out.log", "USUAL=1"},
                                      {"incremental.log", "GC_ENABLE_INCREMENTAL=1"},
                                      {"sampled.log,sample=1m", "USUAL=1"}}) {
    HeldObjects app(options, {mode}, "mono-boehm");
    // A dump has the finalizer queue as earlier collections have left it.
    text_report({"mark", std::to_string(app.pid()), "queue"});
    const std::string dump = app.snapshot();
    const std::string log = dump.substr(0, dump.size() - std::string(".1.heap").size());
    ASSERT_TRUE(eventually([&] { return !load_profile(log).dumps.empty(); }));
    // Boehm's shutdown takes seconds.
    app.send_signal(SIGKILL);
    const Value why = json_report({"why", dump, ""});
    for (const auto& [type, paths] : planted) {
      if (why["sampled"].truth() && type == "BehindFinalizer") continue;
      EXPECT_EQ(paths_of(why, type), paths) << type << " in " << options;
    }
  }
  const Value retained = json_report({"retained", "out.log"});
  EXPECT_EQ(row_where(retained, "type", "Receipt")["retained_bytes"].count(),
            200 * (kReceiptBytes + kLinesBytes));
  uint64_t live_bytes = 0;
  const Value types =
      json_report({"types", "out.log", "--gc", std::to_string(retained["gc"].count())});
  for (const Value& type : types["rows"].list()) live_bytes += type["live_bytes"].count();
  EXPECT_EQ(retained["heap_bytes"].count(), live_bytes);
  EXPECT_CONTAINS(text_report({"inspect", "out.log", "Owner"}), "secret");
  EXPECT_EQ(
      row_where(json_report({"waste", "out.log"}), "kind", "duplicate_strings")["wasted_bytes"]
          .count(),
      39U * 10024);
}

// Boehm takes any word of a struct array with references for one, and Mono's layouts do not.
TEST(Why, ShowsWhatBoehmKeepsWithoutARoot) {
  HeldObjects app("out.log", {}, "mono-boehm");
  app.obey("disguise");
  const Value why = json_report({"why", app.snapshot(), "Disguised"});
  app.send_signal(SIGKILL);
  EXPECT_EQ(paths_of(why, "Disguised"), (Paths{{"no path from a root", 10}}));
  EXPECT_EQ(why["no_path_objects"].count(), 10U);
}

TEST(Why, NeedsNoContents) {
  const std::string dump = dump_of_held_objects("out.log,contents=off");
  expect_every_root_named(dump);
  EXPECT_FALSE(contains(read_file(dump), std::string("s\0e\0c\0r\0e\0t", 11)));
}

TEST(Why, ReadsWellInANarrowTerminal) {
  dump_of_held_objects();
  const std::string text = text_report({"why", "Receipt", "out.log"}, {"COLUMNS=60"});
  EXPECT_CONTAINS(text, "\n200 Receipt, 4.7 kB, average age ");
  EXPECT_CONTAINS(text, "\n  allocated at  HeldObjects.Subs");
  EXPECT_CONTAINS(text,
                  "\n  held by       static Bus.Tick -> Action.delegates[*]"
                  "\n                -> Action.m_target\n");
  EXPECT_EQ(json_report({"out.log", "why", "nstructarr"})["objects"].count(), 300U);
  EXPECT_CONTAINS(text_report({"why", "out.log", "OnlyWeak"}), "No object in dump 1");
  expect_refusal({"why", "out.log"}, "name a type");
}

TEST(Retained, AgreesWithTheLogAndRanksOwnersFirst) {
  HeldObjects app("out.log");
  // Without a major collection before it, the log would count old garbage.
  text_report({"mark", std::to_string(app.pid()), "clean"});
  app.snapshot();
  app.finish();
  const Value retained = json_report({"retained", "out.log"});
  const Value types =
      json_report({"types", "out.log", "--gc", std::to_string(retained["gc"].count())});
  uint64_t live_bytes = 0;
  for (const Value& type : types["rows"].list()) {
    live_bytes += type["live_bytes"].count();
    if (type["live_objects"].count() == 0) continue;
    const Value row = row_where(retained, "type", type["type"].text());
    EXPECT_EQ(row["objects"].count(), type["live_objects"].count()) << type["type"].text();
    EXPECT_EQ(row["shallow_bytes"].count(), type["live_bytes"].count()) << type["type"].text();
  }
  EXPECT_EQ(retained["heap_bytes"].count(), live_bytes);
  EXPECT_EQ(retained["rows"].list().at(0)["type"].text(), "FailureLog");
  EXPECT_EQ(row_where(retained, "type", "Receipt")["retained_bytes"].count(),
            200 * (kReceiptBytes + kLinesBytes));
  EXPECT_EQ(row_where(retained, "type", "Link")["retained_bytes"].count(), 100U * (32 + 16));
  EXPECT_EQ(row_where(retained, "type", "TableKey")["retained_bytes"].count(), 16U + 16);

  const Value site =
      row_where(json_report({"retained", "out.log", "--by", "site"}), "type", "Receipt");
  EXPECT_EQ(site["retained_bytes"].count(), 200 * (kReceiptBytes + kLinesBytes));
  EXPECT_EQ(site["frames"].list().at(0)["line"].count(), line_of("HeldObjects", "// receipts"));

  const Value largest = json_report({"retained", "out.log", "--by", "object", "--limit", "2"});
  EXPECT_EQ(largest["rows"].list().at(0)["held_by"].text(), "static Roots.Log");
  EXPECT_EQ(largest["rows"].list().at(1)["held_by"].text(), "static Bus.Tick");

  const Value node =
      row_where(json_report({"retained", "out.log", "--by", "tree"}), "type", "Receipt");
  EXPECT_EQ(node["depth"].count(), 3U);
  EXPECT_EQ(node["objects"].count(), 200U);
  EXPECT_CONTAINS(text_report({"retained", "out.log", "--by", "tree"}), "(static Bus.Tick)");
  expect_refusal({"retained", "out.log", "--by", "age"}, "not type, site, object or tree");
  expect_refusal({"retained", "out.log", "--sort", "age"}, "--sort: 'age'");
  expect_refusal({"retained", "out.log", "--dump", "9"}, "there is no dump 9");
}

TEST(Retained, CountsEveryObjectOfASampledRun) {
  dump_of_held_objects("out.log,sample=64k");
  const Value report = json_report({"retained", "out.log"});
  EXPECT_EQ(row_where(report, "type", "Receipt")["objects"].count(), 200U);
  EXPECT_CONTAINS(report["notes"].list().at(0).text(),
                  "only the sampled ones have an allocation site");
  EXPECT_CONTAINS(text_report({"why", "out.log", "InStructArray"}), "(not recorded)");
}

TEST(DumpDiff, ShowsWhatAppearedAndStayed) {
  HeldObjects app("out.log");
  const HeapGraph before = load_graph(app.snapshot());
  app.obey("more");
  const HeapGraph after = load_graph(app.snapshot());
  app.finish();

  const auto only_row = [](const Report& report) {
    EXPECT_EQ(report.table->size, 1U);
    return report.table->row(0);
  };
  const Value lines = dump_diff_report(before, after, {}).table->row(0);
  EXPECT_EQ(lines["appeared_bytes"].count(), 50 * kLinesBytes);
  EXPECT_EQ(lines["held_by"].text(), std::string(kToReceipts) + " -> Receipt.Lines");
  const Value orders = only_row(dump_diff_report(before, after, {SIZE_MAX, "", "Order[]"}));
  EXPECT_EQ(orders["appeared_objects"].count(), 0U);
  EXPECT_EQ(orders["gone_objects"].count(), 1U);
  EXPECT_THROW(dump_diff_report(after, before, {}), Error);

  const HeapGraph other_run = load_graph(dump_of_held_objects("other.log"));
  const Value receipts = only_row(dump_diff_report(other_run, after, {SIZE_MAX, "", "Receipt"}));
  EXPECT_TRUE(receipts["appeared_objects"].is_null());
  EXPECT_EQ(receipts["objects_change"].count(), 50U);
}

TEST(Holders, AreFoundByContext) {
  dump_of_held_objects();
  const Profile profile = load_profile("out.log");
  std::vector<std::vector<ContextId>> sets(2);
  for (ContextId context = 0; context < profile.symbols.context_count(); ++context) {
    const std::string& type = profile.symbols.type_name(profile.symbols.context(context).type);
    if (type == "Receipt" || type == "OnlyWeak") sets[type == "Receipt" ? 0 : 1].push_back(context);
  }
  EXPECT_EQ(find_holders(load_heap(profile).value(), sets),
            (std::vector<std::optional<std::string>>{kToReceipts, std::nullopt}));
  ASSERT_EQ(std::remove("out.log.1.heap"), 0);
  EXPECT_FALSE(load_heap(profile));
}

// What VisualVM's library does not look at.
struct HprofOutline {
  std::string tags;  // of the records, with repeats left out
  size_t largest_record_bytes = 0;
  std::map<uint64_t, std::string> strings;
  std::map<uint64_t, std::string> frames;  // "method:line"
  std::vector<std::string> innermost_frames;

  explicit HprofOutline(const std::string& file) {
    const auto number = [](Bytes bytes) {
      uint64_t value = 0;
      for (const uint8_t byte : bytes) value = value << 8 | byte;
      return value;
    };
    Decoder rest(bytes_of(file));
    EXPECT_EQ(text_of(rest.take(31).first(18)), "JAVA PROFILE 1.0.2");
    while (!rest.at_end()) {
      const Bytes head = rest.take(9);
      const Bytes body = rest.take(number(head.subspan(5)));
      const auto id_at = [&](size_t offset) { return number(body.subspan(offset, 8)); };
      if (!tags.ends_with(static_cast<char>(head[0]))) tags += static_cast<char>(head[0]);
      largest_record_bytes = std::max(largest_record_bytes, body.size());
      if (head[0] == 1) strings[id_at(0)] = text_of(body.subspan(8));
      if (head[0] == 4) {
        frames[id_at(0)] = strings.at(id_at(8)) + ":" + std::to_string(number(body.last(4)));
      }
      if (head[0] == 5 && body.size() > 12) innermost_frames.push_back(frames.at(id_at(12)));
    }
  }
};

TEST(Hprof, OpensInVisualVm) {
  HeldObjects app("out.log");
  app.obey("grow 3");
  app.snapshot();
  app.finish();
  text_report({"export", "out.log", "--format", "hprof", "-o", "out.hprof"});
  const std::string file = read_file("out.hprof");
  EXPECT_TRUE(text_report({"export", "out.log.1.heap", "--format", "hprof"}) == file);

  const HprofOutline outline(file);
  EXPECT_TRUE(outline.tags.starts_with("\x01\x02") && outline.tags.ends_with("\x05\x1c\x2c"));
  EXPECT_LT(outline.largest_record_bytes, size_t{2} << 20);
  const std::string site =
      "Subscribe (int):" + std::to_string(line_of("HeldObjects", "// receipts"));
  EXPECT_GT(std::count(outline.innermost_frames.begin(), outline.innermost_frames.end(), site), 0);

  // Java's header for an array is 8 bytes shorter than Mono's.
  const std::vector<std::array<std::string, 3>> answers = {
      {"count", "Receipt", "200"},
      {"count", "InStructArray", "300"},
      {"count", "OfLiveKey", "1"},
      {"retained", "Receipt", std::to_string(kReceiptBytes + kLinesBytes - 8)},
      {"retained", "Outer[]", std::to_string(24 + 300 * (24 + 16))},
      {"path", "Receipt", "System.Action <- System.Delegate[] <- System.Action <- java.lang.Class"},
      {"path", "InStructArray", "Outer[] <- Owner <- java.lang.Class"}};
  Words command{"java",
                "-XX:TieredStopAtLevel=1",
                "-Dfile.encoding=UTF-8",
                "-cp",
                "/usr/share/visualvm/visualvm/modules/org-graalvm-visualvm-lib-jfluid-heap.jar",
                source_path("tests/bench/ReadHprof.java"),
                "out.hprof"};
  for (const auto& [question, type, answer] : answers) command = command + Words{question, type};
  const Outcome read =
      run(command + Words{"fields", "Owner", "statics", "Roots"}, {"LC_ALL=C.UTF-8"});
  ASSERT_EQ(read.status, 0) << read.err;
  for (const auto& [question, type, answer] : answers) {
    EXPECT_CONTAINS(read.out, question + " " + type + ": " + answer + "\n");
  }
  for (const char* field :
       {"Answer=-42", "Half=0.5", "Text=\"h\u00e9llo secret\"", "Shorts=1,-2,3", "Inherited=InBase",
        "Outer.Inner.Target=InStructField", "Counter=-1", "Chain=Link"}) {
    EXPECT_CONTAINS(read.out, field);
  }
}

TEST(Holders, AStaticComesBeforeAStackInEveryReport) {
  Child child(profiled("out.log", {program("Troubles"), "StackAndStatic"}), module_environment());
  child.await_output("ready");
  text_report({"snapshot", "out.log"});
  const Value largest = json_report({"retained", "out.log", "--by", "tree"})["rows"].list().at(0);
  EXPECT_EQ(largest["root"].text(), "static Troubles.kept");
  EXPECT_GT(largest["retained_bytes"].count(), 20'000U * 1032);
  EXPECT_EQ(json_report({"why", "out.log", "System.Byte[]"})["rows"].list().at(0)["root"].text(),
            "static Troubles.kept");
}

TEST(Holders, AtExitABlockedThreadStillHoldsItsObjects) {
  record("out.log,dump=exit", {program("Troubles"), "BlockedThreads"});
  const Value report = json_report({"why", "out.log", "OnStack"});
  EXPECT_EQ(report["objects"].count(), 4U);
  for (const Value& row : report["rows"].list()) EXPECT_EQ(row["root_kind"].text(), "stack");
}

}  // namespace
}  // namespace heapbuddy::test
