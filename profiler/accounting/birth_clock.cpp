#include "profiler/accounting/birth_clock.h"

#include <algorithm>

namespace heapbuddy {
namespace {

constexpr uint32_t kStepsPerDoubling = 32;
constexpr uint32_t kLastStep = 1023;
constexpr uint64_t kFirstDoublingBytes = 4096;

// How far into its epoch a step starts.
uint64_t offset_of(uint32_t step) {
  const uint64_t doubling = kFirstDoublingBytes << step / kStepsPerDoubling;
  return doubling + doubling / kStepsPerDoubling * (step % kStepsPerDoubling) - kFirstDoublingBytes;
}

}  // namespace

void BirthClock::advance() {
  while (step_ < kLastStep && epoch_bytes_ >= offset_of(step_ + 1)) ++step_;
  next_step_bytes_ = step_ < kLastStep ? offset_of(step_ + 1) : UINT64_MAX;
}

void BirthClock::start_epoch(uint64_t allocated_bytes) {
  epoch_bytes_ = next_step_bytes_ = step_ = 0;
  epoch_start_ = allocated_bytes;
  if (++epoch_ == stride_ * starts_.size()) {
    for (size_t index = 0; index < starts_.size() / 2; ++index) starts_[index] = starts_[2 * index];
    stride_ *= 2;
  }
  if (epoch_ % stride_ == 0) starts_[epoch_ / stride_] = allocated_bytes;
}

// An epoch between two that are in the table is interpolated.
uint64_t BirthClock::start_of(uint64_t epoch) const {
  const uint64_t index = epoch / stride_;
  if (epoch % stride_ == 0) return starts_[index];
  const uint64_t next_epoch = std::min((index + 1) * stride_, epoch_);
  const uint64_t next_start = next_epoch == epoch_ ? epoch_start_ : starts_[index + 1];
  return starts_[index] +
         (next_start - starts_[index]) / (next_epoch - index * stride_) * (epoch % stride_);
}

// Under sampling the offset is an estimate, and may lie past the end of its epoch.
uint64_t BirthClock::allocated_bytes_at(const TrackedObject& object) const {
  const uint64_t epoch = std::min<uint64_t>(object.birth_epoch, epoch_);
  const uint64_t born_at = start_of(epoch) + offset_of(object.birth_step);
  return epoch < epoch_ ? std::min(born_at, start_of(epoch + 1)) : born_at;
}

}  // namespace heapbuddy
