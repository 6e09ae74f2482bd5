#pragma once

#include <array>

#include "libheapbuddy/base/quantities.h"
#include "profiler/accounting/tracked_object.h"

namespace heapbuddy {

// Tells how many bytes the run had allocated when an object was born. A short run has only a few
// collections, so the birth epoch alone is too coarse. Ten more bits place a birth within its
// epoch, on a logarithmic scale with steps of 2%. Safe in a pause.
class BirthClock {
 public:
  // The step of an object that is born now, and that stands for so many bytes.
  uint16_t stamp(uint64_t bytes) {
    if (epoch_bytes_ >= next_step_bytes_) [[unlikely]] {
      advance();
    }
    epoch_bytes_ += bytes;
    return step_;
  }

  // Objects get the latest stamp's step until they add up to this, and count() may stand in for
  // stamping them.
  uint64_t bytes_left_in_step() const { return excess(next_step_bytes_, epoch_bytes_); }
  void count(uint64_t bytes) { epoch_bytes_ += bytes; }

  // Call it after each collection, with the run's total.
  void start_epoch(uint64_t allocated_bytes);

  uint64_t allocated_bytes_at(const TrackedObject& object) const;

 private:
  void advance();
  uint64_t start_of(uint64_t epoch) const;

  uint64_t epoch_bytes_ = 0;
  uint64_t next_step_bytes_ = 0;
  uint32_t step_ = 0;

  uint64_t epoch_ = 0;
  uint64_t epoch_start_ = 0;
  // The totals at which every `stride_`th epoch started. The stride doubles when the table is full.
  std::array<uint64_t, 1024> starts_{};
  uint64_t stride_ = 1;
};

}  // namespace heapbuddy
