#pragma once

#include <array>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/series.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

using AgeBands = std::array<double, kAgeBands>;

// Relates a run's time to its work, and knows the part of the run that is judged.
class Timeline {
 public:
  explicit Timeline(const Profile& profile);

  // For dumps that the user took, which have times and nothing between them.
  static Timeline of_dumps() { return {}; }

  const Instant& start() const { return start_; }
  const Instant& end() const { return instants_.back(); }
  Instant at_work(double work) const;
  Instant at_time(double time_us) const;

  // How many of the members in the age bands of a moment had been born by each band's end. Empty if
  // there are none.
  std::vector<Reading> births(const AgeBands& members, const Instant& now) const;

  // The series of those readings, from the start of the run or of the window. The managed
  // allocations are added to their instants.
  Series series(std::vector<Reading> readings) const;

 private:
  Timeline() = default;
  std::vector<Reading> from_start(std::vector<Reading> readings) const;

  std::vector<Instant> instants_ = {Instant()};
  Instant start_;
  bool is_hand_picked_ = true;
  bool is_cut_off_ = true;
};

}  // namespace heapbuddy
