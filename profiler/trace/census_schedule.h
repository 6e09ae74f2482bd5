#pragma once

#include <cstdint>
#include <optional>

#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

// Decides when to take a census. They are spaced geometrically, no further apart than the log has
// room for, and come sooner when memory rises. What they cost the program is paid from a share of
// its running time.
class CensusSchedule {
 public:
  struct Reading {
    uint64_t time_us = 0;
    uint64_t processor_us = 0;  // of the whole process
    uint64_t allocated_bytes = 0;
    uint64_t live_bytes = 0;  // after the latest collection
    uint64_t rss_bytes = 0;
    std::optional<uint64_t> headroom_bytes = {};  // if needs_headroom()
  };

  struct Wish {
    std::optional<CensusTrigger> trigger;
    // No pause has come for it although the program allocates, so a minor collection should be
    // made.
    bool is_overdue = false;
  };

  struct Cost {
    uint64_t lost_us = 0;  // by the program
    uint64_t duration_us = 0;
    uint64_t record_bytes = 0;  // 0 if it failed
    bool is_off_pause = false;
  };

  // A frugal schedule is for a run that is sampled by time. It spends less, and also counts the
  // time of a child that finds none of the `processors` free.
  CensusSchedule() = default;
  static CensusSchedule frugal(unsigned processors);

  Wish update(const Reading& now);
  void note(CensusTrigger trigger, const Reading& now, Cost cost);

  // How long update() can wait.
  uint64_t period_us() const;
  // Whether there is time and room for one at a mark or an unload.
  bool allows_extra() const;

  // Whether the next reading should have the headroom, which is dear to read.
  bool needs_headroom(uint64_t rss_bytes) const;

 private:
  uint64_t routine_gap_us() const;
  uint64_t lost_to_child_us(const Reading& now, uint64_t duration_us) const;

  std::optional<unsigned> frugal_processors_;
  Reading latest_;
  int64_t credit_us_ = 0;
  std::optional<uint64_t> wished_since_us_;
  uint64_t scheduled_ = 0;
  uint64_t extras_ = 0;

  // As of the latest census. The levels are the highest since the one before it.
  uint64_t time_us_ = 0;
  std::optional<uint64_t> allocated_bytes_;
  uint64_t live_level_ = 0;
  uint64_t rss_level_ = 0;
  Cost cost_;
  // The highest since.
  uint64_t live_peak_ = 0;
  uint64_t rss_peak_ = 0;
  uint64_t rss_at_headroom_ = 0;  // when that was last read
  bool has_run_short_ = false;
  bool is_urgent_ = false;
};

}  // namespace heapbuddy
