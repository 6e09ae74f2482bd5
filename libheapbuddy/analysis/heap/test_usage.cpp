#include "libheapbuddy/analysis/heap/test_usage.h"

#include <algorithm>
#include <map>
#include <tuple>

namespace heapbuddy {
namespace {

// The first census that shows what was left after tests which ran until collection `end`. It is
// null if an AppDomain was unloaded before that, as their objects may have gone with it.
const PackedCensus* census_after(const Profile& profile, uint64_t end) {
  // Such a log gives allocations a later time than they had.
  if (profile.thinned_until_us || profile.totals.deferred != 0) {
    end = profile.unloads.empty() ? 0 : profile.unloads.back().collection.value_or(end);
  }
  const auto found = std::ranges::find_if(profile.censuses, [&](const PackedCensus& census) {
    return follows_work(census.head().trigger) && census.head().collection >= end;
  });
  if (found == profile.censuses.end()) return nullptr;
  const bool is_too_late = std::ranges::any_of(profile.unloads, [&](const Unload& unload) {
    return unload.collection >= end && unload.collection < found->head().collection;
  });
  return is_too_late ? nullptr : &*found;
}

uint64_t retained_bytes(const TestUsage& test) { return test.left ? test.left->retained.bytes : 0; }

}  // namespace

void LastAllocations::on_change(const Profile& profile, const ContextChange& change) {
  if (change.difference.allocated_objects == 0) return;
  if (change.context >= next_.size()) next_.resize(profile.symbols.context_count());
  next_[change.context] = profile.collections.empty() ? 0 : profile.collections.back().number + 1;
}

SuiteUsage find_test_usage(const Profile& profile, const LastAllocations& last,
                           const OwnCode& own_code) {
  const Symbols& symbols = profile.symbols;
  require_known_assemblies(own_code, symbols);
  const TestStacks stacks(symbols);
  SuiteUsage suite;
  suite.runners = stacks.runners;
  for (const TestMethod& method : stacks.methods) suite.tests.push_back({method, {}, {}});

  // Each assembly may have an AppDomain of its own.
  std::vector<uint64_t> ends(suite.tests.size());
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const Counters counters = profile.counters(context);
    const StackId stack = symbols.context(context).stack;
    const auto [test, is_beneath_runner] = stacks.owners[stack];
    if (test == TestStacks::kNone) {
      if (symbols.root_of(stack) != kEmptyStack) suite.truncated_bytes += counters.allocated_bytes;
      continue;
    }
    suite.tests[test].allocated += {counters.allocated_objects, counters.allocated_bytes};
    if (is_beneath_runner) ends[test] = std::max(ends[test], last.of(context));
  }
  std::map<std::string, uint64_t> assembly_ends;
  for (size_t test = 0; test < ends.size(); ++test) {
    uint64_t& end = assembly_ends[stacks.methods[test].assembly];
    end = std::max(end, ends[test]);
  }

  std::map<const PackedCensus*, std::map<uint32_t, Leftovers>> by_census;
  for (const auto& [assembly, end] : assembly_ends) {
    const PackedCensus* const census = census_after(profile, end);
    if (census == nullptr) continue;
    const auto [entry, is_new] = by_census.try_emplace(census);
    if (is_new) entry->second = find_leftovers(profile.unpack(*census), symbols, stacks, own_code);
    for (uint32_t test = 0; test < suite.tests.size(); ++test) {
      if (stacks.methods[test].assembly == assembly) suite.tests[test].left = entry->second[test];
    }
    const Leftovers& others = entry->second[TestStacks::kNone];
    if (others.retained.bytes > suite.unattributed.retained.bytes) suite.unattributed = others;
  }

  // A test without objects is in the log only if a sample of native memory happened to hit it.
  std::erase_if(suite.tests, [](const TestUsage& test) {
    return test.allocated.objects == 0 || (!test.method.is_test && retained_bytes(test) == 0);
  });
  std::ranges::sort(suite.tests, {}, [](const TestUsage& test) {
    return std::tuple<uint64_t, uint64_t, const std::string&>(
        ~retained_bytes(test), ~test.allocated.bytes, test.method.name);
  });
  return suite;
}

}  // namespace heapbuddy
