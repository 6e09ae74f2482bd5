#pragma once

#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/heap/test_leftovers.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// Notes when each context last allocated, as the number of the next collection.
class LastAllocations final : public ProfileObserver {
 public:
  uint64_t of(ContextId context) const { return context < next_.size() ? next_[context] : 0; }

 private:
  void on_change(const Profile& profile, const ContextChange& change) override;

  std::vector<uint64_t> next_;
};

struct TestUsage {
  TestMethod method;
  Amount allocated;
  std::optional<Leftovers> left;  // empty if no census shows the end of its suite
};

struct SuiteUsage {
  // Most retained first. A fixture's method is listed only if it retains something.
  std::vector<TestUsage> tests;
  std::set<std::string> runners;
  Leftovers unattributed;
  uint64_t truncated_bytes = 0;  // allocated, and given to no test for lack of outer frames
};

SuiteUsage find_test_usage(const Profile& profile, const LastAllocations& last,
                           const OwnCode& own_code);

}  // namespace heapbuddy
