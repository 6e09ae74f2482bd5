#pragma once

#include <gtest/gtest.h>

#include <algorithm>

#include "tests/support/product.h"

namespace heapbuddy::test {

// Status 2, no result, and one line that holds `cause`.
inline Outcome expect_refusal(const Words& arguments, const std::string& cause) {
  Outcome outcome = heap_buddy(arguments);
  EXPECT_EQ(outcome.status, 2) << cause;
  EXPECT_EQ(outcome.out, "");
  EXPECT_EQ(std::count(outcome.err.begin(), outcome.err.end(), '\n'), 1) << outcome.err;
  EXPECT_CONTAINS(outcome.err, cause);
  return outcome;
}

}  // namespace heapbuddy::test
