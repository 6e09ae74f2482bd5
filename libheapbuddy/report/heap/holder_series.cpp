#include "libheapbuddy/report/heap/holder_series.h"

#include <algorithm>
#include <functional>
#include <map>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/census_paths.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

std::vector<std::pair<std::string, Amount>> largest_of(const std::map<std::string, Amount>& amounts,
                                                       size_t limit) {
  std::vector<std::pair<std::string, Amount>> largest(amounts.begin(), amounts.end());
  std::ranges::stable_sort(largest, std::greater(), [](auto& one) { return one.second.bytes; });
  largest.resize(std::min(limit, largest.size()));
  return largest;
}

}  // namespace

Value::List largest_holders(const Profile& profile, size_t limit) {
  Value::List rows;
  if (profile.censuses.empty()) return rows;
  for (const auto& [name, amount] :
       largest_of(amounts_by_holder(profile.unpack(profile.censuses.back())), limit)) {
    rows.emplace_back(
        Value::Object{{"holder", name}, {"objects", amount.objects}, {"bytes", amount.bytes}});
  }
  return rows;
}

Report holder_graph_report(const Profile& profile, size_t limit, const std::string& match) {
  if (profile.format.is_mlpd) require_live(profile, "a graph by holder");
  if (profile.censuses.empty()) {
    throw Error(profile.path +
                ": it has no holder census; the run was too short, or was recorded with "
                "holders=off or by an earlier release");
  }
  const TextSearch search(match);
  std::vector<std::map<std::string, Amount>> moments;
  std::map<std::string, Amount> most;
  for (const PackedCensus& census : profile.censuses) {
    auto& amounts = moments.emplace_back(amounts_by_holder(profile.unpack(census)));
    std::erase_if(amounts, [&](const auto& entry) { return !search.is_in(entry.first); });
    for (const auto& [name, amount] : amounts) {
      most[name].bytes = std::max(most[name].bytes, amount.bytes);
    }
  }
  const std::vector<std::pair<std::string, Amount>> shown = largest_of(most, limit);

  Value::List rows;
  for (size_t index = 0; index < moments.size(); ++index) {
    const CensusHead& head = profile.censuses[index].head();
    uint64_t other_bytes = match.empty() ? head.reachable.bytes : 0;
    for (const auto& [name, amount] : moments[index]) {
      other_bytes += match.empty() ? 0 : amount.bytes;
    }
    Value::Object by_holder;
    for (const auto& [name, amount] : shown) {
      by_holder.push_back({name, moments[index][name].bytes});
      other_bytes = excess(other_bytes, moments[index][name].bytes);
    }
    rows.emplace_back(Value::Object{{"snapshot", index},
                                    {"time_ms", milliseconds_of_us(head.time_us)},
                                    {"allocated_bytes", head.allocated_bytes},
                                    {"gc", head.collection},
                                    {"live_bytes", std::move(by_holder)},
                                    {"other_bytes", other_bytes}});
  }
  std::vector<Column> columns = {
      {"snapshot", ""}, {"time_ms", ""}, {"allocated_bytes", ""}, {"gc", ""}};
  Value::List names;
  for (const auto& [name, amount] : shown) {
    names.emplace_back(name);
    columns.push_back({"live_bytes." + name, ""});
  }
  columns.push_back({"other_bytes", ""});
  Report report = start_report(profile);
  append(report.fields, {{"command_line", unless_empty(profile.process.command_line)},
                         {"holders", std::move(names)}});
  report.table =
      make_table(std::move(columns), "snapshot", std::move(rows), SIZE_MAX, std::identity());
  return report;
}

}  // namespace heapbuddy
