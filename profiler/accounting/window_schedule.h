#pragma once

#include <cstdint>
#include <random>

namespace heapbuddy {

// Places the windows in which a run that is sampled by time hears of its allocations. The gaps are
// random, so that the windows cannot fall in step with a program's own period.
class WindowSchedule {
 public:
  struct Next {
    uint64_t gap_ns;  // 0 if the run can afford to hear of everything for that long
    uint64_t length_ns;
  };

  WindowSchedule(double time_share, uint64_t seed) : time_share_(time_share), random_(seed) {}

  // The windows take the given share of the time, and more while that costs the program less than
  // a tenth of the share.
  Next next();

  // After a window. `lost_ns` is what it cost all threads together.
  void note(uint64_t gap_ns, uint64_t length_ns, uint64_t lost_ns);

 private:
  const double time_share_;
  double load_ = 0;  // the share of the time that hearing of everything would have cost lately
  std::minstd_rand random_;
};

}  // namespace heapbuddy
