#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "libheapbuddy/analysis/leaks/arrival_pattern.h"
#include "libheapbuddy/analysis/leaks/context_series.h"
#include "libheapbuddy/analysis/leaks/run_axis.h"
#include "libheapbuddy/analysis/leaks/trend.h"

namespace heapbuddy {

// The signs by which one candidate is judged along one axis. Births show when its members arrived,
// but not whether others left meanwhile. The levels of its contexts do, though only a major's are
// free of garbage.
class GrowthSigns {
 public:
  // The levels are those of the members' contexts, and of the contexts that make the buffer.
  GrowthSigns(const Candidate& candidate, const ContextSeries& series, const RunAxis& axis,
              std::span<const Level> member_levels, std::span<const Level> buffer_levels,
              uint64_t sample_bytes);

  // Fills in the trend, the sign, the bands and the times.
  Finding judge() const;

 private:
  enum class Readings { kAll, kMajors };
  struct Rise {
    Arrivals gains{};
    double largest_fall = 0;
    double longest_step = 0;  // between two readings, as a share of the run
  };

  std::optional<Finding> late_surge(const ArrivalPattern& pattern) const;
  bool may_hide_leak(const ArrivalPattern& pattern, bool has_turnover) const;
  ArrivalPattern pattern_without_buffer() const;
  bool has_proven_gain(const ArrivalPattern& pattern) const;
  std::optional<ArrivalPattern> lasting_members() const;
  bool has_members_on_their_way(const ArrivalPattern& pattern) const;
  bool is_level_at_a_major(double from, double to, double expected_gain) const;
  Rise rise_over(Readings readings) const;
  std::optional<ArrivalPattern> gains_across_majors() const;
  bool may_rise_by_chance() const;
  bool has_growing_buffer(const ArrivalPattern& members) const;
  bool has_early_buffer() const;

  double count_of(const Amount& amount) const;
  double live_at(size_t reading) const { return count_of(levels_[reading].live); }
  double born_before(double position) const;
  double allocated_before(double position) const;
  Finding finding(Finding::Trend trend, Finding::Sign sign, size_t first_cell,
                  size_t end_cell) const;

  const Candidate& candidate_;
  const ContextSeries& series_;
  const RunAxis& axis_;
  std::span<const Level> levels_;
  std::span<const Level> buffer_levels_;
  uint64_t sample_bytes_;
  Arrivals members_;
  double member_count_;
  double min_count_;
  double final_level_;
  bool has_own_contexts_;  // few other live objects come from its contexts
};

}  // namespace heapbuddy
