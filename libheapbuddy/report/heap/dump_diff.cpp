#include "libheapbuddy/report/heap/dump_diff.h"

#include <fmt/format.h>

#include <algorithm>
#include <tuple>
#include <vector>

#include "libheapbuddy/analysis/heap/dump_diff.h"
#include "libheapbuddy/analysis/heap/object_sites.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/heap/dump_fields.h"

namespace heapbuddy {
namespace {

Value::Object members_of(const HeapGraph& after, const DumpDifference& row) {
  const auto if_known = [&](int64_t amount) { return row.stack != kNoSite ? amount : Value(); };
  Value::Object members =
      typed(row.type, {{"appeared_objects", if_known(row.appeared.objects)},
                       {"appeared_bytes", if_known(row.appeared.bytes)},
                       {"gone_objects", if_known(row.appeared.objects - row.change.objects)},
                       {"gone_bytes", if_known(row.appeared.bytes - row.change.bytes)},
                       {"objects_change", row.change.objects},
                       {"bytes_change", row.change.bytes},
                       {"held_by", row.held_by}});
  append(members, site_members(after, row.stack));
  return members;
}

}  // namespace

Report dump_diff_report(const HeapGraph& before, const HeapGraph& after, const Selection& selection,
                        const Charging& charging) {
  const bool same_run = before.header.is_of(after.process);
  if (same_run && before.header.number > after.header.number) {
    throw Error(
        fmt::format("{} was taken after {}; name the earlier dump first", before.path, after.path));
  }
  const DumpGrouping grouping = !same_run                     ? DumpGrouping::kByType
                                : !after.is_of_recorded_run() ? DumpGrouping::kByHolder
                                : after.process.sampling      ? DumpGrouping::kByType
                                                              : DumpGrouping::kBySite;
  std::vector<DumpDifference> rows = compare_dumps(before, after, grouping, charging);

  const HeapMatcher matcher(after, selection.match);
  std::erase_if(rows,
                [&](const DumpDifference& row) { return !matcher.matches(row.type, row.stack); });
  std::sort(rows.begin(), rows.end(), [](const DumpDifference& one, const DumpDifference& other) {
    return std::tie(other.appeared.bytes, other.change.bytes, one.type, one.stack, one.held_by) <
           std::tie(one.appeared.bytes, one.change.bytes, other.type, other.stack, other.held_by);
  });

  Report report = start_heap_report(after);
  append(report.fields, {{"before", Value::Object{{"dump", before.header.number},
                                                  {"file", before.path},
                                                  {"heap_objects", before.size()},
                                                  {"heap_bytes", before.total_bytes}}},
                         {"same_run", same_run}});
  if (grouping == DumpGrouping::kByType) {
    report.notes.push_back(
        fmt::format("{}, so which objects are new is not known; these are the changes by type.",
                    same_run ? "The run was sampled" : "The dumps are of different runs"));
  }
  report.heading = fmt::format(
      fmt::runtime(
          grouping == DumpGrouping::kByHolder
              ? "What changed between {} and {}, by holder. The heap went from {} to {}."
              : "What appeared after {} and stayed until {}. The heap went from {} to {}."),
      describe_dump(before), describe_dump(after), format_bytes(before.total_bytes),
      format_bytes(after.total_bytes));
  report.table = make_table({{"type", "Type", Unit::kText},
                             {"appeared_objects", "New #", Unit::kCount},
                             {"appeared_bytes", "New", Unit::kBytes},
                             {"gone_objects", "Gone #", Unit::kCount, 2},
                             {"gone_bytes", "", Unit::kBytes},
                             {"objects_change", "Change #", Unit::kCountChange, 1},
                             {"bytes_change", "Change", Unit::kByteChange},
                             {"held_by", "", Unit::kText},
                             {"frames", "", Unit::kFrames}},
                            grouping == DumpGrouping::kByHolder ? "holder" : "site",
                            std::move(rows), selection.limit,
                            [&after](const DumpDifference& row) { return members_of(after, row); });
  return report;
}

}  // namespace heapbuddy
