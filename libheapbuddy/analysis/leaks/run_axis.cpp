#include "libheapbuddy/analysis/leaks/run_axis.h"

#include <algorithm>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

RunAxis::RunAxis(const ContextSeries& series, Unit unit) : series_(series), unit_(unit) {
  if (unit == Unit::kWork) return;
  const Reading& end = series.readings[series.chosen];
  for (double& edge : band_edges_) {
    edge = series.time_us_at(edge * static_cast<double>(end.allocated_bytes)) /
           static_cast<double>(std::max<uint64_t>(end.time_us, 1));
  }
}

double RunAxis::at_reading(size_t index) const {
  const auto measure = unit_ == Unit::kTime ? &Reading::time_us : &Reading::allocated_bytes;
  return share_of(series_.readings[index].*measure, series_.readings[series_.chosen].*measure);
}

size_t RunAxis::band_at(double position) const {
  return std::max<size_t>(std::ranges::upper_bound(band_edges_, position) - band_edges_.begin(),
                          1) -
         1;
}

double RunAxis::time_us_at(double position) const {
  const Reading& end = series_.readings[series_.chosen];
  return unit_ == Unit::kTime
             ? position * static_cast<double>(end.time_us)
             : series_.time_us_at(position * static_cast<double>(end.allocated_bytes));
}

Arrivals RunAxis::arrivals(const std::function<double(size_t band)>& count_of) const {
  Arrivals cells{};
  for (size_t band = 0; band < kAgeBands; ++band) {
    spread(cells, count_of(band), at_band(band), at_band(band + 1));
  }
  return cells;
}

void spread(Arrivals& arrivals, double count, double from, double to) {
  const size_t first =
      std::min(static_cast<size_t>(std::clamp(from, 0.0, 1.0) * kCells), kCells - 1);
  if (to <= position_of_cell(first + 1)) {
    arrivals[first] += count;
    return;
  }
  for (size_t cell = first; cell < kCells && position_of_cell(cell) < to; ++cell) {
    arrivals[cell] +=
        count *
        (std::min(to, position_of_cell(cell + 1)) - std::max(from, position_of_cell(cell))) /
        (to - from);
  }
}

}  // namespace heapbuddy
