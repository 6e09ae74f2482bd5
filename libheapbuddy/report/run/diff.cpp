#include "libheapbuddy/report/run/diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

// Within one run the default order is by live bytes, since allocated bytes only ever rise.
void sort_rows(std::vector<Difference>& rows, const std::string& key, bool same_run) {
  const std::string word = ascii_lower(key);
  const bool by_allocated = word == "allocated" || word == "total";
  const bool by_live = word == "live" || (word.empty() && same_run);
  if (!word.empty() && !by_allocated && !by_live) {
    throw Error(fmt::format("--sort: '{}' is not one of live or allocated", key));
  }
  const auto weight = [&](const Difference& row) {
    const uint64_t live = row.distance(&Counters::live_bytes);
    const uint64_t allocated = row.distance(&Counters::allocated_bytes);
    const uint64_t first = by_live ? live : by_allocated ? allocated : std::max(live, allocated);
    return std::tuple(first, live, allocated);
  };
  std::stable_sort(rows.begin(), rows.end(), [&](const Difference& one, const Difference& other) {
    return weight(one) > weight(other);
  });
}

// Where a row stands for several lines of a method, it names none of them.
Value::Object shared_backtrace(const Symbols& symbols, const std::vector<StackId>& stacks) {
  Value::Object members = backtrace_members(symbols, stacks.front());
  Value::List frames = Value(members)["frames"].list();
  for (size_t i = 1; i < stacks.size(); ++i) {
    const Value other = backtrace_members(symbols, stacks[i]);
    // A recursion's backtraces may differ in more than their lines, and the first stands for them.
    if (other["frames"].list().size() != frames.size()) continue;
    for (size_t depth = 0; depth < frames.size(); ++depth) {
      if (format_frame(frames[depth], Spelling::kRuntime) ==
          format_frame(other["frames"].list()[depth], Spelling::kRuntime)) {
        continue;
      }
      frames[depth] = Value::Object{{"method", frames[depth]["method"]},
                                    {"file", {}},
                                    {"line", {}},
                                    {"readable_method", frames[depth]["readable_method"]}};
    }
  }
  std::erase_if(members, [](const Value::Member& member) { return member.key == "frames"; });
  members.push_back({"frames", std::move(frames)});
  return members;
}

Value::Object members_of(const Profile& before, const Profile& after, const Difference& row) {
  Value::Object members = typed(row.type);
  for (const auto& [name, counter] : {std::pair("live_objects", &Counters::live_objects),
                                      {"live_bytes", &Counters::live_bytes},
                                      {"allocated_objects", &Counters::allocated_objects},
                                      {"allocated_bytes", &Counters::allocated_bytes}}) {
    const auto if_known = std::string_view(name).starts_with("live") ? if_live : if_allocations;
    members.push_back(
        {fmt::format("{}_before", name), if_known(before, row.before.counters.*counter)});
    members.push_back(
        {fmt::format("{}_after", name), if_known(after, row.after.counters.*counter)});
    members.push_back(
        {fmt::format("{}_change", name), if_known(before, if_known(after, row.change(counter)))});
  }
  if (!row.after.stacks.empty()) {
    append(members, shared_backtrace(after.symbols, row.after.stacks));
  } else if (!row.before.stacks.empty()) {
    append(members, shared_backtrace(before.symbols, row.before.stacks));
  }
  return members;
}

Value::Object side_members(const Profile& profile) {
  const std::string& runtime = profile.process.runtime_version;
  Value::Object members = {
      {"file", profile.path},
      {"moment", describe_moment(profile)},
      {"runtime_version", unless_empty(runtime)},
      {"live_bytes", if_live(profile, profile.usage.live_bytes)},
      {"allocated_bytes", if_allocations(profile, profile.usage.allocated_bytes)}};
  append(members, moment_members(profile));
  return members;
}

std::vector<std::string> notes_of(const Profile& before, const Profile& after) {
  if (is_same_run(before, after)) return caveats_of(after);
  std::vector<std::string> notes;
  for (const Profile* profile : {&before, &after}) {
    for (const std::string& note : caveats_of(*profile)) {
      notes.push_back(profile->path + ": " + note);
    }
  }
  const std::string& old_runtime = before.process.runtime_version;
  const std::string& new_runtime = after.process.runtime_version;
  if (old_runtime != new_runtime && !old_runtime.empty() && !new_runtime.empty()) {
    notes.push_back(fmt::format("The runtimes differ: {}, then {}.", old_runtime, new_runtime));
  }
  return notes;
}

}  // namespace

Report diff_report(const Profile& before, const Profile& after, Grouping grouping,
                   const Selection& selection, const Charging& charging) {
  const bool compares_live = before.format.has_live() && after.format.has_live();
  for (const Profile* profile : {&before, &after}) {
    (!compares_live                       ? require_allocations
     : grouping == Grouping::kByBacktrace ? require_live_by_backtrace
                                          : require_live)(*profile, "diff");
  }
  std::vector<Difference> rows =
      find_differences(before, after, grouping, selection.match, charging);
  sort_rows(rows, compares_live ? selection.sort : "allocated", is_same_run(before, after));

  Report report;
  report.fields = {
      {"complete", before.state == LogState::kComplete && after.state == LogState::kComplete},
      {"estimated", before.is_sampled() || after.is_sampled()},
      {"before", side_members(before)},
      {"after", side_members(after)}};
  report.notes = notes_of(before, after);
  std::vector<Column> columns = {{"type", "Type", Unit::kText},
                                 {"live_bytes_before", "Was live", Unit::kBytes, 2},
                                 {"live_bytes_after", "Is live", Unit::kBytes, 1},
                                 {"live_bytes_change", "Change", Unit::kByteChange},
                                 {"live_objects_change", "Objects", Unit::kCountChange},
                                 {"allocated_bytes_change", "Allocated", Unit::kByteChange},
                                 {"allocated_objects_change", ""}};
  if (grouping == Grouping::kByBacktrace) columns.push_back({"frames", "Backtrace", Unit::kFrames});
  report.table = make_table(std::move(columns), "change", std::move(rows), selection.limit,
                            [&](const Difference& row) { return members_of(before, after, row); });
  return report;
}

}  // namespace heapbuddy
