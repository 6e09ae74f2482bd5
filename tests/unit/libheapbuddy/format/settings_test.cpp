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
  EXPECT_EQ(settings.sampling.bytes(), 524288U);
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

TEST(Settings, CaseAndStraySpacesDoNotMatter) {
  const Settings settings =
      parse_settings(" v.log , Native = ON, dump=Peak + exit ,trace=alloc + FREE, gclog= STDERR ,");
  EXPECT_EQ(settings.path, "v.log");
  EXPECT_TRUE(settings.native);
  EXPECT_TRUE(settings.dump_at_exit && settings.dump_at_peak);
  EXPECT_EQ(settings.traced, kTraceAllocations | kTraceDeaths);
  EXPECT_EQ(settings.gclog, "stderr");
  EXPECT_EQ(parse_settings("gclog=Off", settings).gclog, "");
  EXPECT_EQ(parse_settings("gclog=./Off").gclog, "./Off");
  EXPECT_EQ(parse_settings("My Logs/a, b.log").path, "My Logs/a, b.log");
}

TEST(Settings, APercentageSamplesByTime) {
  EXPECT_EQ(parse_settings("sample=5%").sampling.time_share(), 0.05);
  EXPECT_EQ(parse_settings("sample= 0.5 % ,depth=3").sampling.time_share(), 0.005);
  EXPECT_EQ(parse_settings("sample=5%").sampling.bytes(), 0);
  EXPECT_FALSE(parse_settings("sample=100%").sampling);
}

TEST(Settings, AKeyOrASwitchNeverBecomesAFileName) {
  for (const char* text : {"v.log,native", "v.log native=on", "v.log;depth=3", "gclog=on",
                           "gclog=None", "gclog=", "gclog=gc.txt quiet=on"}) {
    EXPECT_THROW(parse_settings(text), Error) << text;
  }
}

TEST(Settings, BadValuesAreRefused) {
  for (const char* text :
       {"depth=", "depth=9999", "sample=0", "sample=0%", "sample=0.01%", "sample=101%", "sample=%",
        "sample=5k%", "unwind=slow", "format=7", "trace=", "trace=alloc+x", "collect-every=5",
        "dump-every=0s", "quiet=maybe", "format=6,sample=1k", "colour=on"}) {
    EXPECT_THROW(parse_settings(text), Error) << text;
  }
}

}  // namespace
}  // namespace heapbuddy::test
