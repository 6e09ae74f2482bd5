#include "libheapbuddy/analysis/run/differences.h"

#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "libheapbuddy/analysis/run/backtrace_numbers.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

bool is_same_run(const Profile& one, const Profile& other) {
  return one.process.pid == other.process.pid &&
         one.process.start_unix_us == other.process.start_unix_us && one.path == other.path;
}

std::vector<Difference> find_differences(const Profile& before, const Profile& after,
                                         Grouping grouping, const std::string& match,
                                         const Charging& charging) {
  const bool is_one_run = is_same_run(before, after);
  BacktraceNumbers backtraces(is_one_run);
  std::set<std::string> type_keys;
  std::map<std::pair<std::string_view, uint32_t>, Difference> rows;
  const auto add = [&](const Profile& profile, DifferenceSide Difference::*side) {
    const Symbols& symbols = profile.symbols;
    const bool by_type = grouping == Grouping::kByType;
    const auto numbers = by_type ? std::vector<uint32_t>() : backtraces.of(symbols);
    std::vector<std::string_view> keys;
    for (TypeId type = 0; type < symbols.type_count(); ++type) {
      const std::string& name = symbols.type_name(type);
      keys.emplace_back(*type_keys.insert(is_one_run ? name : without_ordinals(name)).first);
    }
    const SiteMatcher matcher(symbols, match);
    for (const Site& site : sites_of(profile, charging)) {
      if (!matcher.matches(site.type, site.stack)) continue;
      Difference& row = rows[{keys[site.type], by_type ? 0 : numbers[site.stack]}];
      const std::string& type = symbols.type_name(site.type);
      const bool has_other_type = (row.*side).counters.allocated_objects != 0 && row.type != type;
      row.type = has_other_type ? keys[site.type] : type;
      (row.*side).counters += site.counters;
      if (!by_type) (row.*side).stacks.push_back(site.stack);
    }
  };
  add(before, &Difference::before);
  add(after, &Difference::after);

  std::vector<Difference> changed;
  for (auto& [key, row] : rows) {
    if (row.change(&Counters::live_bytes) != 0 || row.change(&Counters::live_objects) != 0 ||
        row.change(&Counters::allocated_bytes) != 0 ||
        row.change(&Counters::allocated_objects) != 0) {
      changed.push_back(std::move(row));
    }
  }
  return changed;
}

}  // namespace heapbuddy
