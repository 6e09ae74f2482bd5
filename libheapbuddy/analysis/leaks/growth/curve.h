#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/series.h"

namespace heapbuddy {

enum class Clock { kWork, kTime };

// How the gains of a stretch are spread over it, taken as a Poisson process whose rate decays
// exponentially and whose events may come in batches.
struct Fit {
  double gain = 0;
  double decay = 0;        // the rate falls by this many factors of e; below zero it rises
  double decay_error = 0;  // one standard error
  double latest_rate = 0;  // in the last quarter, as a share of the average
  double batch = 0;        // the size of one independent event
  double rises = 0;        // how many equal rises would be as evenly spread
  double misfit = 0;       // Pearson's dispersion about the fitted rate, in units
  double longest_pause = 0;
  double final_pause = 0;  // both as shares of the run
};

// The floor of a series: at each exact reading, the least that it has been since. That is what
// came and stayed. Positions run from 0 to 1 along one clock.
class Curve {
 public:
  // The first reading must be exact. Upper bounds only lower the floor.
  Curve(std::span<const Reading> readings, Clock clock);

  size_t size() const { return points_.size(); }
  size_t last() const { return points_.size() - 1; }
  double position(size_t index) const { return points_[index].position; }
  double floor(size_t index) const { return points_[index].floor; }
  const Instant& instant(size_t index) const { return points_[index].at; }
  double gain_from(size_t index) const { return points_.back().floor - floor(index); }

  double floor_at(double position) const;
  // The last point at or before a position.
  size_t index_at(double position) const;
  // The highest reading among the points from `first` to `last`.
  double peak(size_t first, size_t last) const;
  // The largest fall from a reading at or after that point.
  double swing_from(size_t first) const;
  // The last point from `first` on before which next to none of the gain since `first` came.
  size_t onset_from(size_t first) const;
  // The first point by which next to all of the gain since `first` had come.
  size_t stop_from(size_t first) const;

  // The stretch from a point to the end, which must have a gain.
  Fit fit_from(size_t first, double quantum) const;

 private:
  struct Point {
    Instant at;
    double position;
    double amount;
    double floor;
  };

  std::vector<Point> points_;
};

}  // namespace heapbuddy
