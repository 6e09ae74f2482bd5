#include "profiler/trace/census_schedule.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kMinGapUs = 150'000;
constexpr uint64_t kGapsPerRun = 6;
// Late in a run, censuses are this far apart, or as far as their size calls for.
constexpr uint64_t kLateGapUs = 600'000'000;
constexpr uint64_t kLateGapUsPerByte = 250'000;

// The share of its time that the program may lose. One that mostly waits has more to spare.
constexpr double kBusyShare = 0.0125;
constexpr double kFrugalBusyShare = 0.0075;
constexpr double kIdleShare = 0.1;
// A census at a rise may borrow this share of the run so far.
constexpr double kDebtShare = 0.005;
constexpr double kChildShare = 0.08;
constexpr int64_t kMaxCreditUs = 5'000'000;

// A program that has allocated less than this since the last census is not stopped for another.
// Far less is enough once that census lies half of the run back.
constexpr uint64_t kMinWorkBytes = 64 << 10;
constexpr uint64_t kMinSlowWorkBytes = 8 << 10;

// Memory may soon be too short for a census once the headroom is less than this many times RSS. One
// is then taken, whatever it costs.
constexpr uint64_t kShortHeadroom = 3;

// A run that may be killed early needs its first census, whatever that costs, unless it is frugal.
uint64_t first_cost_us(uint64_t rss_bytes, bool is_frugal) {
  return std::min<uint64_t>(rss_bytes / 4000, is_frugal ? 100'000 : 25'000);
}

bool has_risen(uint64_t bytes, uint64_t level, uint64_t min_rise) {
  return bytes >= level + std::max(level / 20, min_rise);
}

}  // namespace

CensusSchedule CensusSchedule::frugal(unsigned processors) {
  CensusSchedule schedule;
  schedule.frugal_processors_ = processors;
  return schedule;
}

CensusSchedule::Wish CensusSchedule::update(const Reading& now) {
  const Reading earlier = std::exchange(latest_, now);
  const auto passed_us = static_cast<double>(now.time_us - earlier.time_us);
  const double busy_us =
      std::min(passed_us, 2 * static_cast<double>(excess(now.processor_us, earlier.processor_us)));
  const double busy_share = frugal_processors_ ? kFrugalBusyShare : kBusyShare;
  credit_us_ += static_cast<int64_t>(busy_us * busy_share + (passed_us - busy_us) * kIdleShare);
  credit_us_ = std::min(credit_us_, kMaxCreditUs);
  live_peak_ = std::max(live_peak_, now.live_bytes);
  rss_peak_ = std::max(rss_peak_, now.rss_bytes);
  if (now.headroom_bytes) {
    rss_at_headroom_ = now.rss_bytes;
    is_urgent_ = has_run_short_ = *now.headroom_bytes / kShortHeadroom < now.rss_bytes;
  }

  const uint64_t gap_us = now.time_us - time_us_;
  if (gap_us < std::max(kMinGapUs, cost_.duration_us / 2)) return {};
  // What a program allocates as it starts says nothing of whether it goes on.
  if (!allocated_bytes_ && now.allocated_bytes != 0) allocated_bytes_ = now.allocated_bytes;
  // A census is paid for in advance, at the cost of the latest.
  const uint64_t cost_us = cost_.lost_us != 0
                               ? cost_.lost_us
                               : first_cost_us(now.rss_bytes, frugal_processors_.has_value());
  const double lacking_us = static_cast<double>(cost_us) - static_cast<double>(credit_us_);
  const bool is_routine = gap_us >= routine_gap_us() && lacking_us <= 0;
  const bool is_rise =
      cost_.record_bytes != 0 && lacking_us <= kDebtShare * static_cast<double>(now.time_us) &&
      (has_risen(live_peak_, live_level_, 1 << 20) || has_risen(rss_peak_, rss_level_, 4 << 20));
  if (!is_routine && !is_rise && !is_urgent_) return {};
  if (!wished_since_us_) wished_since_us_ = now.time_us;
  const uint64_t patience_us = (*wished_since_us_ - time_us_) / 4;
  const uint64_t work_bytes =
      time_us_ != 0 && gap_us >= time_us_ ? kMinSlowWorkBytes : kMinWorkBytes;
  return {is_routine ? CensusTrigger::kRoutine : CensusTrigger::kRise,
          now.time_us >= *wished_since_us_ + std::min(patience_us, kLateGapUs / 10) &&
              now.allocated_bytes >= allocated_bytes_.value_or(now.allocated_bytes) + work_bytes};
}

bool CensusSchedule::needs_headroom(uint64_t rss_bytes) const {
  return !has_run_short_ && has_risen(rss_bytes, rss_at_headroom_, 8 << 20);
}

uint64_t CensusSchedule::routine_gap_us() const {
  const uint64_t late_gap_us = std::max(kLateGapUs, cost_.record_bytes * kLateGapUsPerByte);
  return std::max(std::min(time_us_ / kGapsPerRun, late_gap_us), cost_.duration_us * 3 / 2);
}

// A child shares the caches, and often a core, with a program that is busy. Where no processor is
// free it also takes turns with it.
uint64_t CensusSchedule::lost_to_child_us(const Reading& now, uint64_t duration_us) const {
  const double used = share_of(excess(now.processor_us, latest_.processor_us),
                               excess(now.time_us, latest_.time_us));
  const double crowding =
      frugal_processors_ ? std::clamp(used + 1.5 - *frugal_processors_, 0.0, 1.0) : 0;
  const double share = std::min(1.0, used) * (kChildShare + crowding / 2);
  return static_cast<uint64_t>(share * static_cast<double>(duration_us));
}

void CensusSchedule::note(CensusTrigger trigger, const Reading& now, Cost cost) {
  if (cost.is_off_pause) cost.lost_us += lost_to_child_us(now, cost.duration_us);
  ++(trigger <= CensusTrigger::kRise ? scheduled_ : extras_);
  credit_us_ -= static_cast<int64_t>(cost.lost_us);
  wished_since_us_.reset();
  is_urgent_ = false;
  time_us_ = now.time_us;
  allocated_bytes_ = now.allocated_bytes;
  // A rise of one figure must not lower the level of the other, which may swing widely.
  const bool keeps_levels = trigger != CensusTrigger::kRoutine;
  live_level_ = std::max(std::exchange(live_peak_, 0), keeps_levels ? live_level_ : 0);
  rss_level_ = std::max(std::exchange(rss_peak_, 0), keeps_levels ? rss_level_ : 0);
  cost_ = cost;
}

uint64_t CensusSchedule::period_us() const {
  return std::clamp<uint64_t>(latest_.time_us / 100, 25'000, 500'000);
}

bool CensusSchedule::allows_extra() const {
  constexpr int64_t kMaxDebtUs = 100'000;
  constexpr uint64_t kFirstExtras = 16;
  return credit_us_ > -kMaxDebtUs && extras_ < kFirstExtras + scheduled_ / 8;
}

}  // namespace heapbuddy
