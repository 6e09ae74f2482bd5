#pragma once

#include <array>
#include <functional>

#include "libheapbuddy/analysis/leaks/arrival_pattern.h"
#include "libheapbuddy/analysis/leaks/context_series.h"

namespace heapbuddy {

// Positions from 0 to 1 in a run up to one collection, by time or by work (bytes allocated).
class RunAxis {
 public:
  enum class Unit { kTime, kWork };

  // It ends at the series' chosen reading.
  RunAxis(const ContextSeries& series, Unit unit);

  Unit unit() const { return unit_; }
  double at_reading(size_t index) const;
  double at_band(size_t band) const { return band_edges_[band]; }
  // The band that a position lies in; for the end, kAgeBands.
  size_t band_at(double position) const;
  double time_us_at(double position) const;

  // `count_of(band)` members, each spread evenly over its band.
  Arrivals arrivals(const std::function<double(size_t band)>& count_of) const;

 private:
  double measure_of(const Reading& reading) const;
  double position_of(double measure) const;

  const ContextSeries& series_;
  Unit unit_;
  std::array<double, kAgeBands + 1> band_edges_ = kAgeBandEdges;
};

// Adds `count`, spread evenly between two positions.
void spread(Arrivals& arrivals, double count, double from, double to);

constexpr double position_of_cell(size_t cell) { return static_cast<double>(cell) / kCells; }

}  // namespace heapbuddy
