#include <gtest/gtest.h>

#include <chrono>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/settings.h"

namespace heapbuddy::test {
namespace {

using namespace std::chrono_literals;

TEST(Settings, CommasBeforeTheFirstKeyBelongToThePath) {
  const Settings settings =
      parse_settings("a,b.log,sample=512k,trace=alloc+free,collect-every=5min,gclog=x,y");
  EXPECT_EQ(settings.path, "a,b.log");
  EXPECT_EQ(settings.sample_bytes, 524288U);
  EXPECT_EQ(settings.traced, kTraceAllocations | kTraceDeaths);
  EXPECT_EQ(settings.collect_every, 5min);
  EXPECT_EQ(settings.gclog, "x,y");
  EXPECT_EQ(parse_settings("depth=3").path, "outfile");
  EXPECT_EQ(parse_settings(",depth=3").depth, 3U);
  EXPECT_EQ(parse_settings("./a=b.log").path, "./a=b.log");
  Process process;
  process.pid = 42;
  process.start_unix_us = 1'700'000'000'000'000;
  EXPECT_EQ(expand_path("%p-%t-%%p-%x%", process), "42-20231114-221320-%p-%x%");
}

TEST(Settings, BadValuesAreRefused) {
  for (const char* text :
       {"depth=", "depth=9999", "sample=0", "unwind=slow", "format=5", "trace=", "trace=alloc+x",
        "collect-every=5", "dump-every=0s", "quiet=maybe", "format=6,sample=1k", "colour=on"}) {
    EXPECT_THROW(parse_settings(text), Error) << text;
  }
}

}  // namespace
}  // namespace heapbuddy::test
