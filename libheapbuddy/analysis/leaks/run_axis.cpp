#include "libheapbuddy/analysis/leaks/run_axis.h"

#include <algorithm>
#include <cmath>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

RunAxis::RunAxis(const ContextSeries& series, Unit unit) : series_(series), unit_(unit) {
  const auto end_bytes = static_cast<double>(series.readings[series.chosen].allocated_bytes);
  for (double& edge : band_edges_) {
    edge =
        position_of(unit == Unit::kWork ? edge * end_bytes : series.time_us_at(edge * end_bytes));
  }
}

double RunAxis::measure_of(const Reading& reading) const {
  return static_cast<double>(unit_ == Unit::kTime ? reading.time_us : reading.allocated_bytes);
}

double RunAxis::position_of(double measure) const {
  const double start = measure_of(series_.origin);
  return std::max(0.0, measure - start) /
         std::max(1.0, measure_of(series_.readings[series_.chosen]) - start);
}

double RunAxis::at_reading(size_t index) const {
  return position_of(measure_of(series_.readings[index]));
}

size_t RunAxis::band_at(double position) const {
  return std::max<size_t>(std::ranges::upper_bound(band_edges_, position) - band_edges_.begin(),
                          1) -
         1;
}

double RunAxis::time_us_at(double position) const {
  const double measure =
      std::lerp(measure_of(series_.origin), measure_of(series_.readings[series_.chosen]), position);
  return unit_ == Unit::kTime ? measure : series_.time_us_at(measure);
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
