#pragma once

#include <algorithm>
#include <array>
#include <string_view>

namespace heapbuddy {

// All that is known about test runners.
struct TestRunner {
  const char* name;
  std::string_view assemblies;  // what their names start with
  // Matches the methods beneath which it calls a test, and nothing else, by reflection.
  std::string_view invoker;
};

// The last row that fits a method counts.
constexpr auto kTestRunners = std::to_array<TestRunner>({
    {"NUnit 2", "nunit", "NUnit.Core.*TestMethod:RunTestMethod"},
    {"NUnit 3", "nunit", "NUnit.Framework.Internal.Commands.TestMethodCommand:*"},
    {"NUnitLite 1", "nunitlite", "NUnit.Framework.Internal.Commands.TestMethodCommand:*"},
    {"xUnit 2", "xunit", "Xunit.Sdk.TestInvoker*:CallTestMethod"},
});

inline bool is_test_runner_assembly(std::string_view name) {
  return std::ranges::any_of(
      kTestRunners, [&](const TestRunner& runner) { return name.starts_with(runner.assemblies); });
}

}  // namespace heapbuddy
