#include "libheapbuddy/analysis/leaks/growth/curve.h"

#include <algorithm>
#include <cmath>

namespace heapbuddy {
namespace {

// A share of a gain that counts as next to nothing.
constexpr double kNegligible = 0.02;
// Readings that lie closer together than this share of a stretch are fitted as one.
constexpr double kNarrowestCell = 1.0 / 32;
constexpr double kMaxDecay = 40;

struct Cell {
  double middle;
  double width;  // both as shares of the stretch
  double gain;
};

// The maximum-likelihood decay for events with this mean position, by Cohen's approximation of the
// inverse Langevin function.
double decay_for(double mean) {
  const double lean = std::clamp(1 - 2 * mean, -0.999, 0.999);
  return std::clamp(2 * lean * (3 - lean * lean) / (1 - lean * lean), -kMaxDecay, kMaxDecay);
}

double share_in(const Cell& cell, double decay) {
  if (std::abs(decay) < 1e-6) return cell.width;
  return std::exp(-decay * (cell.middle - cell.width / 2)) * std::expm1(-decay * cell.width) /
         std::expm1(-decay);
}

// Neighbouring cells have nearly the same rate under any smooth shape, so what they differ by is
// noise.
double batch_of(std::span<const Cell> cells, double gain) {
  if (cells.size() < 3) return 0;
  double sum = 0;
  for (size_t index = 1; index < cells.size(); ++index) {
    const Cell& one = cells[index - 1];
    const Cell& other = cells[index];
    const double step = other.gain / other.width - one.gain / one.width;
    sum += step * step / (gain * (1 / one.width + 1 / other.width));
  }
  return sum / static_cast<double>(cells.size() - 1);
}

}  // namespace

Curve::Curve(std::span<const Reading> readings, Clock clock) {
  double floor = HUGE_VAL;
  for (auto reading = readings.rbegin(); reading != readings.rend(); ++reading) {
    if (reading->is_upper_bound && points_.empty()) continue;
    floor = std::min(floor, reading->amount);
    if (!reading->is_upper_bound) points_.push_back({reading->at, 0, reading->amount, floor});
  }
  std::ranges::reverse(points_);
  const auto measure = clock == Clock::kWork ? &Instant::allocations : &Instant::time_us;
  const double start = points_.front().at.*measure;
  const double length = std::max(1.0, points_.back().at.*measure - start);
  double position = 0;
  for (Point& point : points_) {
    point.position = position = std::clamp((point.at.*measure - start) / length, position, 1.0);
  }
  if (points_.size() > 1) points_.back().position = 1;
}

size_t Curve::index_at(double position) const {
  const auto next = std::ranges::upper_bound(points_, position, {}, &Point::position);
  return std::max<size_t>(next - points_.begin(), 1) - 1;
}

double Curve::floor_at(double at) const {
  const size_t index = index_at(at);
  if (index == last()) return floor(index);
  return std::lerp(floor(index), floor(index + 1),
                   (at - position(index)) / (position(index + 1) - position(index)));
}

double Curve::peak(size_t first, size_t last) const {
  double highest = 0;
  for (size_t index = first; index <= last; ++index) {
    highest = std::max(highest, points_[index].amount);
  }
  return highest;
}

double Curve::swing_from(size_t first) const {
  double swing = 0;
  for (size_t index = first; index < size(); ++index) {
    swing = std::max(swing, points_[index].amount - floor(index));
  }
  return swing;
}

size_t Curve::onset_from(size_t first) const {
  size_t onset = first;
  while (onset + 1 < last() && floor(onset + 1) - floor(first) <= kNegligible * gain_from(first)) {
    ++onset;
  }
  return onset;
}

size_t Curve::stop_from(size_t first) const {
  size_t stop = first;
  while (gain_from(stop) > kNegligible * gain_from(first)) ++stop;
  return stop;
}

Fit Curve::fit_from(size_t first, double quantum) const {
  Fit fit{.gain = gain_from(first)};
  const double start = position(first);
  const double length = std::max(1e-9, 1 - start);
  std::vector<Cell> cells;
  for (size_t from = first, to = first + 1; to < size(); ++to) {
    const double width = (position(to) - position(from)) / length;
    const double rest = (1 - position(to)) / length;
    if (to < last() && std::min(width, 2 * rest) < kNarrowestCell) continue;
    cells.push_back({(position(from) - start) / length + width / 2, std::max(width, 1e-9),
                     floor(to) - floor(from)});
    from = to;
  }

  double mean = 0;
  double squares = 0;
  for (const Cell& cell : cells) {
    mean += cell.middle * cell.gain / fit.gain;
    squares += cell.gain * cell.gain;
  }
  fit.decay = decay_for(mean);
  fit.latest_rate = 4 * (floor(last()) - floor_at(1 - length / 4)) / fit.gain;
  fit.rises = fit.gain * fit.gain / squares;
  for (const Cell& cell : cells) {
    const double expected = fit.gain * share_in(cell, fit.decay);
    fit.misfit += (cell.gain - expected) * (cell.gain - expected) / std::max(expected, quantum);
  }
  fit.misfit /= std::max(1.0, static_cast<double>(cells.size()) - 2);
  // Each estimate of the noise also takes in some of the shape, so the smaller is the better.
  fit.batch = std::max(quantum, std::min(fit.misfit, batch_of(cells, fit.gain)));
  fit.decay_error = std::sqrt((12 + fit.decay * fit.decay) * fit.batch / fit.gain);

  const size_t stop = stop_from(first);
  fit.final_pause = 1 - position(stop);
  for (size_t from = first, to = first + 1; to <= stop; ++to) {
    if (floor(to) - floor(from) > kNegligible * fit.gain) from = to;
    fit.longest_pause = std::max(fit.longest_pause, position(to) - position(from));
  }
  return fit;
}

}  // namespace heapbuddy
