#pragma once

#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "libheapbuddy/model/own_code.h"
#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// A method that a test runner called: a test, or a fixture's constructor, set-up or tear-down.
struct TestMethod {
  std::string name;  // as a runner has it: "Shop.CartTests.Empties"
  std::string assembly;
  bool is_test = false;
};

// Which test each backtrace belongs to.
struct TestStacks {
  static constexpr uint32_t kNone = UINT32_MAX;

  struct Owner {
    uint32_t method = kNone;
    // Otherwise the stack is another thread's, or lacks its outer frames.
    bool is_beneath_runner = false;
  };

  explicit TestStacks(const Symbols& symbols);

  std::vector<TestMethod> methods;
  std::vector<Owner> owners;  // by stack
  std::set<std::string> runners;
};

// Whether a type or a method is neither the framework's nor a test runner's. What the framework
// generates at run time has an assembly of any name or of none, so the namespace counts too.
bool is_tested_code(const std::string& name, const std::string& assembly,
                    const OwnCode& own_code = {});

}  // namespace heapbuddy
