#include "libheapbuddy/base/quantities.h"

#include <gtest/gtest.h>

#include "libheapbuddy/base/error.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

using namespace std::chrono_literals;

template <class Parse>
std::string refusal(Parse parse, const char* text) {
  try {
    parse("--option", text);
  } catch (const Error& error) {
    return error.what();
  }
  return "accepted";
}

TEST(Quantities, SizesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_size("", "512k"), 524288U);
  EXPECT_EQ(parse_size("", "1.5G"), 1610612736U);
  EXPECT_EQ(parse_size("", "10 MiB"), 10485760U);
  EXPECT_EQ(parse_size("", "2mb"), 2097152U);
  EXPECT_EQ(parse_size("", " 100 "), 100U);
  EXPECT_EQ(parse_size("", "0"), 0U);
}

TEST(Quantities, TimesAreReadAsPeopleTypeThem) {
  EXPECT_EQ(parse_duration("", "30s"), 30s);
  EXPECT_EQ(parse_duration("", "5min"), 5min);
  EXPECT_EQ(parse_duration("", "0.5 ms"), 500us);
  EXPECT_EQ(parse_duration("", "2H"), 2h);
}

TEST(Quantities, ARefusalNamesTheOptionTheValueAndTheCause) {
  EXPECT_CONTAINS(refusal(parse_size, "1,5G"), "--option: '1,5G' is ambiguous: a comma");
  EXPECT_CONTAINS(refusal(parse_size, "1.500"), "ambiguous");
  EXPECT_CONTAINS(refusal(parse_size, "-1k"), "negative");
  EXPECT_CONTAINS(refusal(parse_size, "3 parsecs"), "unknown unit, 'parsecs'");
  EXPECT_CONTAINS(refusal(parse_size, "1 k kb"), "unknown unit");
  EXPECT_CONTAINS(refusal(parse_size, "99999999999T"), "too large");
  EXPECT_CONTAINS(refusal(parse_size, ""), "does not start with a number");
  EXPECT_CONTAINS(refusal(parse_duration, "5m"), "minutes or milliseconds");
  EXPECT_CONTAINS(refusal(parse_duration, "5"), "no unit");
  EXPECT_CONTAINS(refusal(parse_percent, "101"), "more than 100%");
}

TEST(Quantities, FiguresReadWell) {
  EXPECT_EQ(format_count(48211), "48,211");
  EXPECT_EQ(format_count(100), "100");
  EXPECT_EQ(format_bytes(1023), "1023 B");
  EXPECT_EQ(format_bytes(384000), "375 kB");
  EXPECT_EQ(format_bytes((1 << 20) - 1), "1.0 MB");
  EXPECT_EQ(format_bytes(uint64_t{5} << 30), "5.0 GB");
  EXPECT_EQ(format_bytes(UINT64_MAX), "16.0 EB");
  EXPECT_EQ(format_decimal(0.25, 1), "0.3");
  EXPECT_EQ(format_milliseconds(1500), "1.50 s");
}

}  // namespace
}  // namespace heapbuddy::test
