#include <gtest/gtest.h>

#include <string>

#include "libheapbuddy/base/error.h"
#include "profiler/support/health.h"
#include "tests/support/files.h"

namespace heapbuddy::test {
namespace {

TEST(Health, NamesTheExceptionThatStoppedIt) {
  const auto cause_of = [](const auto& exception) {
    Health health;
    health.guard([&] { throw exception; });
    return std::string(health.stop_cause());
  };
  EXPECT_CONTAINS(cause_of(std::bad_alloc()), "no memory left");
  EXPECT_EQ(cause_of(Error("planted")), "planted");
  EXPECT_EQ(cause_of(std::logic_error("planted")), "an error inside the profiler: planted");
}

}  // namespace
}  // namespace heapbuddy::test
