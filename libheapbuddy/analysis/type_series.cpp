#include "libheapbuddy/analysis/type_series.h"

#include <algorithm>
#include <map>

#include "libheapbuddy/analysis/caveats.h"
#include "libheapbuddy/base/text.h"

namespace heapbuddy {
namespace {

// The rows that differ from one snapshot's type table to the next.
std::vector<std::vector<TypeTableRow>> read_differences(const Profile& profile,
                                                        const std::vector<Snapshot>& snapshots,
                                                        const ProgressCallback& report_progress) {
  std::vector<std::vector<TypeTableRow>> differences(snapshots.size());
  std::vector<uint64_t> latest(profile.symbols.type_count());
  ProfileReader reader(profile.path);
  for (size_t index = 0; index < snapshots.size(); ++index) {
    const std::optional<uint64_t> gc = snapshots[index].latest_gc;
    if (!gc || reader.profile().stopped_after == gc) continue;
    reader.read(gc, report_progress);
    for (const TypeTableRow& row : reader.profile().type_table) {
      if (row.type >= latest.size() || latest[row.type] == row.live_bytes) continue;
      latest[row.type] = row.live_bytes;
      differences[index].push_back(row);
    }
  }
  return differences;
}

}  // namespace

TypeSeries read_type_series(const Profile& profile, const std::vector<Snapshot>& snapshots,
                            size_t most_types, const std::string& match,
                            const ProgressCallback& report_progress) {
  const auto differences = read_differences(profile, snapshots, report_progress);
  std::vector<uint64_t> highest(profile.symbols.type_count());
  for (const auto& rows : differences) {
    for (const TypeTableRow& row : rows) {
      highest[row.type] = std::max(highest[row.type], row.live_bytes);
    }
  }
  const TextSearch search(match);
  std::vector<TypeId> types;
  for (TypeId type = 0; type < highest.size(); ++type) {
    if (highest[type] > 0 && search.is_in(profile.symbols.type_name(type))) types.push_back(type);
  }
  std::stable_sort(types.begin(), types.end(),
                   [&](TypeId one, TypeId other) { return highest[one] > highest[other]; });

  TypeSeries series;
  for (size_t rank = 0; rank < std::min(most_types, types.size()); ++rank) {
    series.lines.push_back({types[rank], {}});
  }
  std::vector<uint64_t> live(highest.size());
  for (const auto& rows : differences) {
    for (const TypeTableRow& row : rows) live[row.type] = row.live_bytes;
    for (TypeSeries::Line& line : series.lines) line.live_bytes.push_back(live[line.type]);
    uint64_t& other = series.other_bytes.emplace_back();
    for (size_t rank = series.lines.size(); rank < types.size(); ++rank) other += live[types[rank]];
  }
  return series;
}

Report type_graph_report(const Profile& profile, std::vector<Snapshot> snapshots,
                         TypeSeries series) {
  Report report = start_report(profile);
  Table table;
  table.columns = {{"snapshot", ""}, {"time_ms", ""}, {"allocated_bytes", ""},
                   {"gc", ""},       {"kind", ""},    {"mark", ""}};
  Value::List types;
  std::vector<std::string> keys;
  std::map<std::string, size_t> uses;
  for (const TypeSeries::Line& line : series.lines) {
    const std::string& name = profile.symbols.type_name(line.type);
    // Types of different assemblies or domains can share a name.
    const size_t use = ++uses[name];
    keys.push_back(use == 1 ? name : name + " #" + std::to_string(use));
    types.emplace_back(keys.back());
    table.columns.push_back({"live_bytes." + keys.back(), ""});
  }
  table.columns.push_back({"other_bytes", ""});
  const std::string& command_line = profile.process.command_line;
  append(report.fields,
         {{"command_line", unless_empty(command_line)}, {"types", std::move(types)}});
  table.noun = "snapshot";
  table.size = snapshots.size();
  table.row = [&profile, all = std::move(snapshots), series = std::move(series),
               keys](size_t index) {
    Value::Object by_type;
    for (size_t rank = 0; rank < keys.size(); ++rank) {
      by_type.push_back({keys[rank], series.lines[rank].live_bytes[index]});
    }
    Value::Object row = snapshot_members(profile, all[index], index);
    append(row, {{"live_bytes", std::move(by_type)}, {"other_bytes", series.other_bytes[index]}});
    return Value(std::move(row));
  };
  report.table = std::move(table);
  return report;
}

}  // namespace heapbuddy
