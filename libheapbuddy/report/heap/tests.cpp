#include "libheapbuddy/report/heap/tests.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/test_runners.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

// Allocations that lack their outer frames get a note from this share of the run's on.
constexpr double kNotableShare = 0.01;

void sort_tests(std::vector<TestUsage>& tests, const std::string& key) {
  const std::string word = ascii_lower(key);
  if (word == "allocated" || word == "allocated_bytes") {
    std::ranges::stable_sort(tests, {},
                             [](const TestUsage& test) { return ~test.allocated.bytes; });
  } else if (word == "name" || word == "test") {
    std::ranges::stable_sort(tests, [](const TestUsage& one, const TestUsage& other) {
      return one.method.name < other.method.name;
    });
  } else if (!word.empty() && word != "retained" && word != "retained_bytes") {
    throw Error(fmt::format("--sort: '{}' is not one of {}", key, kTestSortKeys));
  }
}

// The innermost few, without the runner's.
Value::List tested_frames(const Symbols& symbols, StackId stack, const OwnCode& own_code) {
  constexpr size_t kMaxFrames = 3;
  Value::List frames;
  for (const FrameId frame : symbols.frames_of(stack)) {
    const MethodDefinition& method = symbols.method(symbols.frame(frame).method);
    if (frames.size() < kMaxFrames && is_tested_code(method.name, method.assembly, own_code)) {
      frames.push_back(frame_value(symbols, frame));
    }
  }
  return frames;
}

Value::Object test_members(const Symbols& symbols, const TestUsage& test, const OwnCode& own_code) {
  const Leftovers left = test.left.value_or(Leftovers());
  const auto if_known = [&](uint64_t number) { return test.left ? Value(number) : Value(); };
  Value::Object row = {{"test", test.method.name},
                       {"assembly", test.method.assembly},
                       {"is_fixture", !test.method.is_test},
                       {"allocated_bytes", test.allocated.bytes},
                       {"allocated_objects", test.allocated.objects},
                       {"retained_bytes", if_known(left.retained.bytes)},
                       {"retained_objects", if_known(left.retained.objects)},
                       {"cached_bytes", if_known(left.cached_bytes)},
                       {"held_by", unless_empty(left.held_by)}};
  Value held;
  if (!left.held_by.empty()) {
    const auto [type, stack] = symbols.context(left.context);
    held = typed(
        symbols.type_name(type),
        {{"objects", left.held.objects}, {"own_frames", tested_frames(symbols, stack, own_code)}});
  }
  row.push_back({"held", std::move(held)});
  return row;
}

std::string no_tests_note() {
  std::vector<std::string_view> names;
  for (const TestRunner& runner : kTestRunners) names.emplace_back(runner.name);
  return fmt::format(
      "No backtrace has a test of {}. Record the process that runs the tests, as in 'heap-buddy "
      "run -- nunit-console Tests.dll', with a depth that reaches the runner's frames.",
      fmt::join(names, ", "));
}

void add_notes(const Profile& profile, const SuiteUsage& suite, std::vector<std::string>& notes) {
  if (suite.runners.empty()) return notes.push_back(no_tests_note());
  if (!std::ranges::all_of(suite.tests,
                           [](const TestUsage& test) { return test.left.has_value(); })) {
    notes.emplace_back(
        "The log has no holder census from the end of the tests, so what they retained is not "
        "known. Record them to their end, with holders=on.");
  }
  if (share_of(suite.truncated_bytes, profile.usage.allocated_bytes) >= kNotableShare) {
    notes.push_back(fmt::format(
        "{} count for no test, as their backtraces lack the outer frames. Record with a larger "
        "--depth or --max-contexts.",
        format_bytes(suite.truncated_bytes)));
  }
}

std::string heading_of(const SuiteUsage& suite, uint64_t tests, uint64_t retaining,
                       uint64_t bytes) {
  if (suite.runners.empty()) return "The log has no tests.";
  std::string text = fmt::format("The log has {} of {}.", count_of(tests, "test"),
                                 fmt::join(suite.runners, " and "));
  if (retaining != 0) {
    text += fmt::format(" {} left {} behind.", format_count(retaining), format_bytes(bytes));
  } else if (std::ranges::all_of(suite.tests,
                                 [](const TestUsage& test) { return test.left.has_value(); })) {
    text += " None left anything behind.";
  }
  if (suite.unattributed.retained.bytes != 0) {
    text += fmt::format(" The program also holds {} that the log gives to no test, mostly by {}.",
                        format_bytes(suite.unattributed.retained.bytes),
                        readable_type(suite.unattributed.held_by));
  }
  return text;
}

}  // namespace

Report tests_report(const Profile& profile, const LastAllocations& last, const Selection& selection,
                    const OwnCode& own_code) {
  require_live_by_backtrace(profile, "tests");
  SuiteUsage suite = find_test_usage(profile, last, own_code);
  uint64_t tests = 0;
  uint64_t retaining = 0;
  uint64_t retained_bytes = 0;
  bool is_known = !suite.tests.empty();
  for (const TestUsage& test : suite.tests) {
    const uint64_t bytes = test.left ? test.left->retained.bytes : 0;
    tests += test.method.is_test ? 1 : 0;
    retaining += bytes != 0 ? 1 : 0;
    retained_bytes += bytes;
    is_known &= test.left.has_value();
  }

  Report report = start_report(profile);
  add_notes(profile, suite, report.notes);
  report.heading = heading_of(suite, tests, retaining, retained_bytes);
  append(report.fields,
         {{"runners", Value::List(suite.runners.begin(), suite.runners.end())},
          {"tests", tests},
          {"retained_bytes", is_known ? Value(retained_bytes) : Value()},
          {"unattributed_bytes", is_known ? Value(suite.unattributed.retained.bytes) : Value()},
          {"unattributed_held_by", unless_empty(suite.unattributed.held_by)}});

  const TextSearch search(selection.match);
  std::erase_if(suite.tests,
                [&](const TestUsage& test) { return !search.is_in(test.method.name); });
  sort_tests(suite.tests, selection.sort);
  report.table = make_table({{"test", "Test", Unit::kText},
                             {"allocated_objects", "#", Unit::kCount, 2},
                             {"allocated_bytes", "Allocated", Unit::kBytes},
                             {"cached_bytes", "Cached", Unit::kBytes, 1},
                             {"retained_bytes", "Retained", Unit::kBytes},
                             {"retained_objects", ""},
                             {"held_by", "", Unit::kText}},
                            "test", std::move(suite.tests), selection.limit,
                            [&profile, own_code](const TestUsage& test) {
                              return test_members(profile.symbols, test, own_code);
                            });
  return report;
}

}  // namespace heapbuddy
