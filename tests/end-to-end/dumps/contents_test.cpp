// `inspect`, `waste` and dump=peak, on objects whose contents are known.

#include <gtest/gtest.h>

#include <string>
#include <tuple>
#include <vector>

#include "libheapbuddy/analysis/heap/waste.h"
#include "libheapbuddy/report/heap/object_values.h"
#include "tests/support/product.h"
#include "tests/support/refusal.h"

namespace heapbuddy::test {
namespace {

Value only_row(const Words& arguments) { return json_report(arguments)["rows"].list().at(0); }

uint64_t wasted(const Value& report, const std::string& kind, const std::string& holder) {
  uint64_t bytes = 0;
  for (const Value& row : report["rows"].list()) {
    if (row["kind"].text() == kind &&
        row["held_by"].text().starts_with("static Contents." + holder)) {
      bytes += row["wasted_bytes"].count();
    }
  }
  return bytes;
}

TEST(Inspect, ShowsFieldsByNameAndCollectionsByItem) {
  record("out.log,dump=exit", {program("Contents")});
  const Value row = only_row({"inspect", "out.log", "Order"});
  EXPECT_EQ(row["held_by"].text(), "static Contents.Latest");
  EXPECT_EQ(row["frames"].list().at(0)["line"].count(), line_of("Contents", "the order"));
  const Value& fields = row["fields"];
  EXPECT_EQ(fields["Number"].count(), 42U);
  EXPECT_EQ(fields["Serial"].count(), 4'000'000'000U);
  EXPECT_EQ(fields["Balance"].number(), -5);
  EXPECT_EQ(fields["Weight"].number(), 1.5);
  EXPECT_EQ(fields["Price"].text(), "19.99");
  EXPECT_TRUE(fields["Gift"].truth());
  EXPECT_CONTAINS(fields["Stage"].text(), "Paid");
  EXPECT_CONTAINS(fields["Placed"].text(), "2020-02-29");
  EXPECT_CONTAINS(fields["Placed"].text(), "13:14:15");
  EXPECT_EQ(fields["Note"].text(), "secret \x1b[2J caf\u00e9");
  EXPECT_EQ(fields["Sizes"]["count"].count(), 3U);

  const std::string text = text_report({"inspect", "out.log", "Order"});
  EXPECT_CONTAINS(text, "3 items [3, 4, 5]");
  EXPECT_CONTAINS(text, "1 item [\"b\": 2]");
  EXPECT_EQ(text.find('\x1b'), std::string::npos);
}

TEST(Inspect, ShowsTheItemsThatACollectionWouldGive) {
  record("out.log,dump=exit", {program("Contents")});
  const Value fields = only_row({"inspect", "out.log", "^Shapes$", "--items", "3"})["fields"];
  for (const auto& [name, count, items] :
       std::vector<std::tuple<const char*, uint64_t, const char*>>{
           {"Synchronized", 3, R"(["a", "b", "c"])"},
           {"Nested", 3, R"(["a", "b", "c"])"},
           {"Adapter", 3, R"(["a", "b", "c"])"},
           {"OverArray", 2, "[2, 3]"},
           {"Range", 2, R"(["n250", "n251"])"},
           {"Slice", 3, "[1, 2, 3]"},
           {"Far", 2, "[1, 2]"},
           {"Queue", 500, R"(["n300", "n301", "n302"])"},
           {"Stack", 3, "[3, 2, 1]"},
           {"Set", 2, "[-2, 3]"},
           {"Sorted", 2, R"([1: "a", 2: "b"])"},
           {"Named", 0, "[]"}}) {
    EXPECT_EQ(fields[name]["count"].count(), count) << name;
    EXPECT_EQ(format_object_value(fields[name]["items"]), items) << name;
  }
  EXPECT_EQ(fields["Text"]["length"].count(), 6U);
  EXPECT_TRUE(fields["Forwarding"]["count"].is_null());
}

TEST(Inspect, ReadsARecordedDump) {
  EXPECT_EQ(
      only_row({"inspect", source_path("tests/data/contents-v2.heap"), "Order"})["fields"]["Stage"]
          .text(),
      "Paid");
}

TEST(Inspect, IdsWorkAcrossCommands) {
  record("out.log,dump=exit", {program("Contents")});
  const uint64_t id =
      only_row({"retained", "out.log", "--by", "object", "--match", "^Order$"})["id"].count();
  const Value order = only_row({"inspect", "out.log", std::to_string(id)});
  EXPECT_EQ(order["type"].text(), "Order");
  const std::string sizes = "#" + std::to_string(order["fields"]["Sizes"]["id"].count());
  EXPECT_EQ(only_row({"why", "out.log", sizes})["path"].text(),
            "static Contents.Latest -> Order.Sizes");
  expect_refusal({"inspect", "out.log", "99999999"}, "99999999");
}

TEST(Waste, IsRightToTheByte) {
  record("out.log,dump=exit", {program("Contents")});
  const Value report = json_report({"waste", "out.log"});
  EXPECT_EQ(wasted(report, "duplicate_strings", "Cities"), 999U * 64);
  EXPECT_EQ(wasted(report, "duplicate_arrays", "Rows"), 99U * 48);
  EXPECT_EQ(wasted(report, "spare_capacity", "Roomy"), 9997U * 8);
  EXPECT_EQ(wasted(report, "spare_capacity", "Table"), 1102U * (16 + 4));
  EXPECT_EQ(wasted(report, "spare_capacity", "Builder"), 4997U * 2);
  EXPECT_EQ(wasted(report, "spare_capacity", "Stream"), 8999U);
  EXPECT_EQ(wasted(report, "empty_collections", "Empty"), 500U * 40);
  EXPECT_EQ(wasted(report, "mostly_zero_arrays", "Sparse"), 49'999U * 8);
  EXPECT_EQ(wasted(report, "boxed_values", "Boxes"), 2000U * 16);
  for (const std::string view : {"Synchronized", "Nested", "Adapter", "Range", "Named"}) {
    EXPECT_EQ(wasted(report, "empty_collections", "Odd -> Shapes." + view), 0U) << view;
  }
  for (const std::string window : {"Slice", "Far", "Exposed", "OverZeros"}) {
    EXPECT_EQ(wasted(report, "spare_capacity", "Odd -> Shapes." + window), 0U) << window;
  }
  EXPECT_EQ(wasted(report, "mostly_zero_arrays", "Odd -> Shapes.OverZeros"), 7000U);
  EXPECT_EQ(wasted(report, "spare_capacity", "Odd -> Shapes.Closed"), 2999U);
  EXPECT_EQ(report["rows"].list().at(0)["kind"].text(), "mostly_zero_arrays");
  EXPECT_CONTAINS(text_report({"waste", "out.log"}),
                  "Contents.cs:" + std::to_string(line_of("Contents", "the cities")));
}

TEST(Waste, ValuesStayOutOfThePageAndCsv) {
  record("out.log,dump=exit", {program("Contents")});
  EXPECT_CONTAINS(text_report({"waste", "out.log"}), "zzzzzzzz");
  EXPECT_EQ(text_report({"waste", "out.log", "--csv"}).find("zzzzzzzz"), std::string::npos);
  text_report({"html", "out.log", "-o", "page.html"});
  EXPECT_EQ(read_file("page.html").find("zzzzzzzz"), std::string::npos);
}

TEST(Waste, SaysWhenTheDumpLacksContents) {
  record("out.log,dump=exit,contents=off", {program("Contents")});
  EXPECT_EQ(wasted(json_report({"waste", "out.log"}), "duplicate_strings", ""), 0U);
  EXPECT_CONTAINS(text_report({"waste", "out.log"}), "contents=off");
  EXPECT_CONTAINS(text_report({"inspect", "out.log", "Order"}), "not in the dump");

  record("out.log,dump=exit,contents=4k", {program("Contents")});
  const Value report = json_report({"waste", "out.log"});
  EXPECT_EQ(wasted(report, "mostly_zero_arrays", "Sparse"), 0U);
  EXPECT_EQ(wasted(report, "spare_capacity", "Roomy"), 9997U * 8);
  EXPECT_GT(report["unread_objects"].count(), 0U);
}

TEST(PeakDump, IsTheOnlyOneKeptAndNearTheTop) {
  Child child(profiled("out.log,dump=exit+peak", {program("Contents"), "spike"}),
              module_environment());
  child.await_output("at the top");
  EXPECT_TRUE(eventually([] {
    const Outcome why = heap_buddy({"why", "out.log", "Burst", "--dump", "peak", "--json"});
    return why.status == 0 && !parse_json(why.out)["rows"].list().empty() &&
           parse_json(why.out)["rows"].list()[0]["objects"].count() >= 18'000;
  }));
  ASSERT_EQ(child.wait().status, 0);
  const uint64_t last = json_report({"retained", "out.log"})["dump"].count();
  EXPECT_LE(last, 12U);
  EXPECT_EQ(json_report({"retained", "out.log", "--dump", "peak"})["dump"].count(), last - 1);
  EXPECT_EQ(run({"find", ".", "-name", "*.heap", "-printf", "x"}).out, "xx");
  EXPECT_CONTAINS(text_report({"retained", "out.log"}), "--dump peak");
  EXPECT_LE(json_report({"leaks", "out.log"})["cause_count"].count(), 1U)
      << "the cleared list is no second cause";
}

}  // namespace
}  // namespace heapbuddy::test
