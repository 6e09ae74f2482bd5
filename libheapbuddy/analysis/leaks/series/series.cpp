#include "libheapbuddy/analysis/leaks/series/series.h"

#include <algorithm>
#include <cmath>

namespace heapbuddy {

double amount_at(std::span<const Reading> readings, double time_us) {
  const auto next = std::ranges::upper_bound(readings, time_us, {},
                                             [](const Reading& one) { return one.at.time_us; });
  if (next == readings.begin()) return readings.empty() ? 0 : next->amount;
  const Reading& before = *(next - 1);
  if (next == readings.end()) return before.amount;
  return std::lerp(before.amount, next->amount,
                   (time_us - before.at.time_us) / (next->at.time_us - before.at.time_us));
}

bool Series::is_sparse() const {
  return std::ranges::count(readings, false, &Reading::is_upper_bound) <
         static_cast<ptrdiff_t>(kMinReadings);
}

double Series::amount_at(double time_us) const {
  std::vector<Reading> exact = readings;
  std::erase_if(exact, [](const Reading& one) { return one.is_upper_bound; });
  if (exact.size() > 3 || births.empty()) return heapbuddy::amount_at(exact, time_us);
  return heapbuddy::amount_at(births, time_us) * exact.back().amount /
         std::max(1.0, births.back().amount);
}

}  // namespace heapbuddy
