// The command `churn`, and whether following its advice removes its rows.

#include <gtest/gtest.h>

#include <algorithm>
#include <map>
#include <set>
#include <sstream>
#include <string>
#include <utility>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

constexpr uint64_t kFrames = 10;
constexpr uint64_t kUnits = 40;

// A line of Garbage.cs and a kind.
using Place = std::pair<uint64_t, std::string>;

Place place(const std::string& marker, const std::string& kind) {
  return {line_of("Garbage", "  // " + marker + "\n"), kind};
}

// The rows of the frames after the first, which warms up.
std::map<Place, Value> rows_with(const Words& fixes) {
  record("out.log,quiet=on", Words{program("Garbage"), std::to_string(kFrames)} + fixes);
  const Value report = json_report({"churn", "out.log", "--from", "frame", "--to", "frame"});
  std::map<Place, Value> rows;
  uint64_t bytes = 0;
  for (const Value& row : report["rows"].list()) {
    bytes += row["allocated_bytes"].count();
    EXPECT_EQ(row["advice"].is_null(), row["kind"].text() == "other");
    const Value::List& frames = row["frames"].list();
    const auto frame =
        std::ranges::find_if(frames, [](const Value& one) { return !one["line"].is_null(); });
    if (frame == frames.end()) continue;
    EXPECT_TRUE(rows.emplace(Place((*frame)["line"].count(), row["kind"].text()), row).second);
  }
  EXPECT_EQ(bytes, report["allocated_bytes"].count());
  return rows;
}

std::set<Place> advised(const std::map<Place, Value>& rows) {
  std::set<Place> places;
  for (const auto& [place, row] : rows) {
    if (place.second != "other") places.insert(place);
  }
  return places;
}

std::map<std::string, std::set<Place>> rows_by_fix() {
  return {
      {"key", {place("key", "boxing")}},
      {"log", {place("log", "boxing"), place("log", "params_array")}},
      {"foreach", {place("foreach", "enumerator")}},
      {"yield", {place("yield", "enumerator")}},
      {"query", {place("query", "linq"), place("query", "closure"), place("closure", "closure")}},
      {"await", {place("async", "async")}},
      {"list", {place("list", "collection_growth")}},
      {"text",
       {place("text", "string_building"), place("text", "boxing"), place("text", "params_array")}},
      {"delegate", {place("delegate", "closure")}},
      {"buffer", {place("buffer", "large_temporary")}},
      {"split", {place("split", "params_array")}},
      {"xml", {place("xml", "large_temporary")}},
  };
}

TEST(Churn, EachFixRemovesItsRowsAndNoOthers) {
  const std::set<Place> before = advised(rows_with({}));
  for (const auto& [fix, cured] : rows_by_fix()) {
    std::set<Place> expected = before;
    for (const Place& row : cured) EXPECT_EQ(expected.erase(row), 1) << fix << " " << row.second;
    EXPECT_EQ(advised(rows_with({fix})), expected) << fix;
  }
}

TEST(Churn, TellsSimilarKindsApart) {
  record("out.log", {program("GarbageKinds")});
  std::map<uint64_t, std::map<std::string, std::string>> causes;  // by line and kind
  const Value report = json_report({"churn", "out.log"});
  for (const Value& row : report["rows"].list()) {
    if (row["allocated_objects"].count() < 1000 || row["frames"].list().empty()) continue;
    const Value& line = row["frames"].list().front()["line"];
    if (line.is_null()) continue;
    causes[line.count()][row["kind"].text()] = row["cause"].is_null() ? "" : row["cause"].text();
  }
  // Each of the two calls makes a closure and a delegate.
  EXPECT_EQ(row_where(report, "kind", "closure")["allocated_objects"].count(), 4000);
  std::istringstream source(read_file(source_path("tests/programs/GarbageKinds.cs")));
  uint64_t number = 1;
  for (std::string line; std::getline(source, line); ++number) {
    const size_t comment = line.find("  // ", line.find_first_not_of(' '));
    if (comment == std::string::npos) continue;
    const std::string wanted = line.substr(comment + 4);
    const size_t colon = std::min(wanted.find(':'), wanted.size());
    std::string kinds;
    std::string all_causes;
    for (const auto& [kind, cause] : causes[number]) {
      kinds += " " + kind;
      all_causes += " " + cause;
    }
    EXPECT_EQ(kinds, wanted.substr(0, colon)) << line;
    EXPECT_CONTAINS(all_causes, wanted.substr(std::min(colon + 1, wanted.size())));
  }
}

TEST(Churn, GivesCausesAndBytesAFrame) {
  const std::map<Place, Value> rows = rows_with({});
  const Value& arrays = rows.at(place("log", "params_array"));
  EXPECT_EQ(arrays["allocated_objects"].count(), kFrames * kUnits);
  EXPECT_EQ(arrays["bytes_per_mark"].number(), kUnits * 48);
  const Value& key = rows.at(place("key", "boxing"));
  EXPECT_EQ(key["type"].text(), "Cell");
  EXPECT_CONTAINS(key["advice"].text(), "IEquatable");
  EXPECT_EQ(rows.at(place("delegate", "closure"))["type"].text(), "Visitor");
  EXPECT_EQ(rows.at(place("plain", "other"))["allocated_objects"].count(), kFrames * kUnits);

  const std::string text = text_report({"churn", "out.log", "--match", "^Cell$"});
  EXPECT_CONTAINS(text, "mark 'frame'");
  EXPECT_CONTAINS(text, "Garbage.cs:" + std::to_string(place("key", "").first));
  EXPECT_LACKS(text, "linq");
  EXPECT_CONTAINS(text_report({"churn", "out.log", "--csv", "--mine=Garbage"}), "\nlinq,");
  EXPECT_CONTAINS(heap_buddy({"churn", "out.log", "--per", "request"}).err, "at least twice");
  EXPECT_CONTAINS(text_report({"records", "out.log"}), "type_category");
}

TEST(Churn, SharesOutTheCollectionsInAThinnedLogToo) {
  record("out.log,max-size=64k", {program("Garbage"), "unmarked"},
         {"MONO_GC_PARAMS=nursery-size=64k"});
  const Value report = json_report({"churn", "out.log"});
  EXPECT_CONTAINS(text_report({"churn", "out.log"}), "thinned");
  double collections = 0;
  std::set<std::string> closures;
  for (const Value& row : report["rows"].list()) {
    collections += row["collections"].number();
    if (row["kind"].text() == "closure") closures.insert(row["type"].text());
  }
  EXPECT_TRUE(closures.contains("Visitor"));
  EXPECT_GT(collections, 100);
  EXPECT_NEAR(collections, report["collections"].number(), 0.1);
  const Value gcstats = json_report({"gcstats", "out.log"});
  EXPECT_NEAR(collections, gcstats["gcs"].number() - gcstats["forced_gcs"].number(), 1.1);
  EXPECT_TRUE(report["mark"].is_null());
  EXPECT_CONTAINS(text_report({"gcstats", "out.log"}), "heap-buddy churn");
}

TEST(Churn, SaysWhatAnOlderLogCannotTell) {
  EXPECT_CONTAINS(text_report({"churn", source_path("tests/data/version7.log")}),
                  "does not say which types");
}

}  // namespace
}  // namespace heapbuddy::test
