#include "libheapbuddy/analysis/leaks/size_history.h"

#include <algorithm>

#include "libheapbuddy/analysis/leaks/context_series.h"

namespace heapbuddy {

std::vector<SizeHistory> histories_of(const Profile& profile, const std::vector<Cause>& causes,
                                      size_t max) {
  if (causes.empty()) return {};
  std::vector<std::vector<ContextId>> sets(std::min(causes.size(), max));
  for (size_t set = 0; set < sets.size(); ++set) {
    for (const SiteAmount& site : causes[set].sites) sets[set].push_back(site.context);
  }
  const ContextSeries series = measure_series(profile, sets, causes.front().gc);
  std::vector<SizeHistory> histories(sets.size());
  for (size_t index = 0; index < series.readings.size(); ++index) {
    const Reading& reading = series.readings[index];
    if (index != 0 && reading.kind != Reading::Kind::kMajor) continue;
    for (size_t set = 0; set < sets.size(); ++set) {
      if (reading.gc > causes[set].gc && causes[set].later_growth_bytes == 0) continue;
      histories[set].times_us.push_back(reading.time_us);
      histories[set].bytes.push_back(series.levels[set][index].live.bytes);
    }
  }
  return histories;
}

}  // namespace heapbuddy
