#include <gtest/gtest.h>

#include <string>

#include "tests/support/product.h"

namespace heapbuddy::test {
namespace {

// The figure of a marked line of Descriptors.cs in a `memory` report.
uint64_t at_line(const Value& report, const std::string& mark, const std::string& key = "open") {
  for (const Value& row : report["descriptors"].list()) {
    if (!row["frame"].is_null() && row["frame"]["method"].text().starts_with("Descriptors") &&
        row["frame"]["line"].count() == static_cast<uint64_t>(line_of("Descriptors", mark))) {
      return row[key].count();
    }
  }
  return 0;
}

TEST(Descriptors, AreCountedAtTheLineThatOpenedThem) {
  record("out.log,native=on", {program("Descriptors")});
  const Value report = json_report({"memory", "out.log"});
  EXPECT_EQ(at_line(report, "line:file"), 40);
  EXPECT_EQ(at_line(report, "line:file", "opened"), 50);
  EXPECT_EQ(at_line(report, "line:accept"), 20);
  EXPECT_EQ(at_line(report, "line:dropped"), 1);
  EXPECT_EQ(at_line(report, "line:dropped", "closed_by_finalizers"), 7);
  EXPECT_EQ(at_line(report, "line:direct"), 3);
  EXPECT_EQ(at_line(report, "line:library"), 14);
  EXPECT_EQ(at_line(report, "line:library", "opened"), 17);
  EXPECT_EQ(at_line(report, "line:behaviour"), 1);
  EXPECT_EQ(at_line(report, "line:unseen"), 1);
  EXPECT_EQ(at_line(report, "line:unseen", "opened"), 12);
  EXPECT_EQ(report["open_descriptors"].count(), 40 + 20 + 1 + 3 + 14 + 1 + 1);
  EXPECT_CONTAINS(text_report({"memory", "out.log"}), "Descriptors.Files");
  EXPECT_CONTAINS(text_report({"summary", "out.log"}), "Open Descriptors: 80\n");
}

TEST(Descriptors, AreUnknownWithoutNativeRecording) {
  record("out.log", {program("Descriptors")});
  EXPECT_TRUE(json_report({"memory", "out.log"})["open_descriptors"].is_null());
  EXPECT_LACKS(text_report({"summary", "out.log"}), "Open Descriptors");
}

}  // namespace
}  // namespace heapbuddy::test
