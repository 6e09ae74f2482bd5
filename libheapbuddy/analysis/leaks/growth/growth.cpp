#include "libheapbuddy/analysis/leaks/growth/growth.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/growth/curve.h"

namespace heapbuddy {
namespace {

// The half-width of every interval, in standard errors.
constexpr double kConfidence = 2;

// Shares of the run.
constexpr double kStartUp = 0.1;
constexpr double kMinSpan = 0.25;     // of growth that began after a level stretch
constexpr double kMinLongSpan = 0.4;  // of growth after a load, or among members that leave
constexpr double kMinSurgeSpan = 0.03;
constexpr double kMinRest = 0.15;  // that shows growth to have stopped

// A rate is steady if its decay may be this small, and is surely no larger than that.
constexpr double kSteadyDecay = 0.6;
constexpr double kMaxDecay = 2.5;
// A rate has run out at this share of its average.
constexpr double kSpentRate = 0.2;

constexpr double kMinRises = 2.4;
constexpr double kMinEvents = 10;
constexpr double kMinGainInSwings = 3;
constexpr double kReplacedSwing = 0.1;  // of the level
// A few rises of this size count, although so few could be chance.
constexpr double kLargeStepBytes = 256 << 10;
// A surge has this size, and multiplies the highest earlier reading by this much.
constexpr double kMinSurgeBytes = 512 << 10;
constexpr double kSurgeFactor = 3;

// With fewer than this, only time tells where in the run a reading is.
constexpr double kMinAllocations = 4096;

// The share of the average rate that is left at the end of a stretch.
double final_rate(double decay) { return std::abs(decay) < 1e-6 ? 1 : decay / std::expm1(decay); }

// Judges one sequence of readings along both clocks.
class Judge {
 public:
  Judge(const Series& series, std::span<const Reading> readings, bool has_turnover,
        double least_swing = 0)
      : series_(series),
        by_time_(readings, Clock::kTime),
        by_work_(readings,
                 readings.back().at.allocations - readings.front().at.allocations >= kMinAllocations
                     ? Clock::kWork
                     : Clock::kTime),
        min_gain_(static_cast<double>(kMinGrowthBytes) / series.unit_bytes),
        warm_(series.is_hand_picked
                  ? 0
                  : std::min(by_work_.index_at(kStartUp), by_time_.index_at(kStartUp))),
        fall_(by_work_.swing_from(std::min(warm_ + 1, by_work_.last()))),
        swing_(std::max(least_swing, fall_)),
        has_turnover_(has_turnover) {}

  Growth judge() const {
    std::optional<Growth> found = find_growth(by_work_, by_time_);
    if (!found || found->trend != Trend::kGrowing) {
      const std::optional<Growth> timed = find_growth(by_time_, by_work_);
      if (timed && (!found || timed->trend == Trend::kGrowing)) found = timed;
    }
    return found ? *found : find_bound();
  }

 private:
  // Tries ever later starts, which sets aside a load or a cache that has filled.
  std::optional<Growth> find_growth(const Curve& curve, const Curve& other) const {
    for (size_t first = 0; first < curve.last() && 1 - curve.position(first) >= kMinLongSpan;
         ++first) {
      const double gain = curve.gain_from(first);
      // Members that come and go take a while to reach their usual number.
      const double proven = has_turnover_ ? std::min(gain, gain_once_filled(curve)) : gain;
      if (gain < min_gain_ || proven < kMinGainInSwings * swing_) break;
      const size_t onset = curve.onset_from(first);
      const Fit fit = curve.fit_from(onset, series_.quantum);
      const std::optional<Pattern> pattern = pattern_of(curve, first, onset, fit);
      if (!pattern || !follows_no_decay(curve, first, *pattern)) continue;
      // A load that rises can make a filling cache look steady on the clock that fits it worse.
      const Fit rival = other.fit_from(onset, series_.quantum);
      if (&curve == &by_time_ && rival.misfit * 2 < fit.misfit && !is_steady(rival, kSteadyDecay)) {
        return std::nullopt;
      }
      return describe_growth(curve, first, onset, fit, *pattern);
    }
    return std::nullopt;
  }

  double gain_once_filled(const Curve& curve) const {
    return curve.gain_from(std::min(by_work_.index_at(kMinSpan), by_time_.index_at(kMinSpan))) /
           (1 - kMinSpan);
  }

  static bool is_steady(const Fit& fit, double tolerance) {
    const double margin = kConfidence * fit.decay_error;
    return fit.decay <= std::max(tolerance, margin) && fit.decay + margin <= kMaxDecay &&
           fit.latest_rate >= 2 * kSpentRate && fit.gain >= kMinEvents * fit.batch;
  }

  // Whether it follows its fitted curve about as closely as single members can.
  bool is_smooth(const Fit& fit) const { return fit.misfit <= kMinGainInSwings * series_.quantum; }

  std::optional<Pattern> pattern_of(const Curve& curve, size_t first, size_t onset,
                                    const Fit& fit) const {
    const double span = 1 - curve.position(onset);
    if (fit.final_pause > std::max(2 * fit.longest_pause, kStartUp * span)) return std::nullopt;
    if (series_.is_hand_picked) {
      // Members that come and go vary in number by about its square root.
      const double noise = std::sqrt(series_.quantum * (curve.floor(onset) + series_.quantum));
      if (fit.final_pause > 0 || fit.gain < kMinGainInSwings * noise) return std::nullopt;
    } else if (fit.rises < kMinRises) {
      return std::nullopt;
    }
    // A rate that falls with a power of the run's length looks steadier on each later stretch.
    const bool follows_load = onset == first && curve.position(first) > kStartUp / 2;
    const double tolerance =
        kSteadyDecay *
        (follows_load ? std::log(curve.position(first)) / std::log(kStartUp / 2) : 1);
    if (is_steady(fit, tolerance) && !slows_once_started(curve, onset)) return Pattern::kSteady;
    const bool has_large_steps = fit.gain * series_.unit_bytes >= kLargeStepBytes * fit.rises &&
                                 fit.gain < 4 * fit.rises * fit.batch &&
                                 fit.decay <= (kSteadyDecay + kMaxDecay) / 2 &&
                                 swing_ <= fit.gain * kStartUp;
    return has_large_steps && span >= kMinLongSpan ? std::optional(Pattern::kSteps) : std::nullopt;
  }

  // If the rate was higher before, on either clock, the stretch must rule out that it is still
  // falling like that.
  bool follows_no_decay(const Curve& curve, size_t first, Pattern pattern) const {
    const double before = curve.floor(first) - curve.floor(0);
    const double start = std::min(by_work_.position(first), by_time_.position(first));
    if (start == 0 || before <= 0) return true;
    const Fit fit = curve.fit_from(first, series_.quantum);
    const double rate_ratio = before / start / (fit.gain / (1 - start));
    if (rate_ratio <= 1) return true;
    const double continued_decay = 2 * (1 - start) * std::log(rate_ratio);
    const double margin = pattern == Pattern::kSteps ? 1 : kConfidence;
    return std::max(0.0, fit.decay) + margin * fit.decay_error < continued_decay / 3;
  }

  // The work of starting up stretches the first gains, and so can make a curve look straight.
  bool slows_once_started(const Curve& curve, size_t onset) const {
    const size_t started = by_time_.index_at(kStartUp / 2);
    if (started <= onset || curve.gain_from(started) <= 0) return false;
    const Fit fit = curve.fit_from(started, series_.quantum);
    return fit.decay > std::max(kSteadyDecay, kConfidence * fit.decay_error);
  }

  Growth describe_growth(const Curve& curve, size_t first, size_t onset, const Fit& fit,
                         Pattern pattern) const {
    const double span = 1 - curve.position(onset);
    const double margin = kConfidence * fit.decay_error;
    Growth growth{Trend::kGrowing, pattern, curve.instant(onset), curve.instant(curve.last())};
    // What came before is part of the growth, unless it came much faster or then stood still.
    const double before = curve.floor(first) - curve.floor(0);
    const bool is_all_growth =
        before <= 2 * fit.gain / span * curve.position(first) && onset <= first + 1;
    growth.gain = curve.gain_from(is_all_growth ? 0 : first);
    if (is_all_growth && first > 0) growth.start = curve.instant(curve.onset_from(0));
    growth.rises = fit.rises;
    growth.least_next_gain = fit.gain / span * final_rate(std::max(0.0, fit.decay + margin));
    growth.most_next_gain = fit.gain / span * final_rate(std::min(0.0, fit.decay - margin));

    const Fit timed = by_time_.fit_from(onset, series_.quantum);
    if (timed.final_pause > std::max(2 * timed.longest_pause, kMinRest) ||
        (pattern == Pattern::kSteady && timed.final_pause > kMinLongSpan)) {
      growth.is_idle_since_stop = true;
      growth.stop = by_time_.instant(by_time_.stop_from(onset));
    }
    growth.slows_in_time = !growth.is_idle_since_stop && is_smooth(timed) &&
                           timed.decay > kSteadyDecay + timed.decay_error;
    const double longest_span = std::max(span, 1 - by_time_.position(onset));
    if (!series_.is_hand_picked && longest_span < (has_turnover_ ? kMinLongSpan : kMinSpan)) {
      growth.pattern = Pattern::kSurge;
      const bool is_large = fit.gain * series_.unit_bytes >= kMinSurgeBytes &&
                            curve.floor(curve.last()) >= kSurgeFactor * curve.peak(0, onset);
      // A program that went on to end by itself may only have built its result.
      if (!is_large || !series_.is_cut_off) growth.trend = Trend::kUnproven;
    }
    return growth;
  }

  // For a series without growth of a known shape: whether the readings rule growth out.
  Growth find_bound() const {
    const Curve& curve = by_work_;
    const size_t last = curve.last();
    Growth growth{Trend::kBounded, Pattern::kLevel, curve.instant(0), curve.instant(last)};
    const double late_gain =
        curve.floor(last) - std::min(curve.floor_at(0.5), by_time_.floor_at(0.5));
    const size_t onset = curve.onset_from(warm_);
    growth.gain = curve.gain_from(warm_);
    growth.start = curve.instant(onset);
    growth.most_next_gain = 2 * (late_gain + swing_);
    if (swing_ > 0 &&
        (growth.gain < kMinGainInSwings * swing_ || late_gain < kConfidence * swing_)) {
      growth.pattern = Pattern::kTurnover;
      const double earlier_peak = curve.peak(0, curve.index_at(1 - kMinSpan));
      const bool has_new_high =
          curve.floor(last) > earlier_peak + std::max(2 * swing_ - fall_, min_gain_);
      const double earlier_gain = 2 * std::min(curve.floor_at(1 - kMinSpan) - curve.floor_at(0.5),
                                               curve.floor_at(0.5) - curve.floor_at(kMinSpan));
      const bool is_still = fall_ + curve.gain_from(curve.index_at(1 - kMinSpan)) < min_gain_;
      // So many readings show how far it really falls, and each later quarter has outdone that.
      const double quarters_gain =
          std::min(earlier_gain / 2, curve.floor(last) - curve.floor_at(1 - kMinSpan));
      const bool only_rises =
          last - warm_ >= kMinReadings &&
          quarters_gain > std::max({kConfidence * fall_, swing_ / 4, min_gain_});
      if (growth.gain > 0 &&
          (has_new_high || only_rises ||
           (!is_still && earlier_gain > std::max(kConfidence * swing_, min_gain_)))) {
        growth.trend = Trend::kUnproven;
        if (only_rises) growth.pattern = Pattern::kSteady;
        growth.rises = curve.fit_from(onset, series_.quantum).rises;
      }
      return growth;
    }
    if (curve.gain_from(0) < min_gain_) return growth;
    if (growth.gain < min_gain_) {
      growth.pattern = Pattern::kStopped;
      growth.stop = curve.instant(curve.stop_from(0));
      return growth;
    }

    const Fit fit = curve.fit_from(onset, series_.quantum);
    const size_t stop = curve.stop_from(onset);
    const double span = 1 - curve.position(onset);
    growth.rises = fit.rises;
    const double rest = std::max(fit.final_pause, 1 - by_time_.position(stop));
    const bool is_one_rise = fit.rises < 1.5 || series_.is_hand_picked;
    const double unseen_gain = curve.gain_from(stop) + fall_;
    const bool has_stopped = rest >= kMinRest && fit.final_pause >= kMinRest * span &&
                             unseen_gain / fit.final_pause <= kSpentRate * fit.gain / span &&
                             (is_one_rise || fit.final_pause > 2 * fit.longest_pause);
    // A burst may be most of a run's work, and little of its time.
    const double timed_rest = 1 - by_time_.position(stop);
    const bool was_burst =
        by_time_.position(stop) - by_time_.position(onset) < kMinSpan * timed_rest &&
        timed_rest >= kMinLongSpan;
    if (has_stopped || was_burst) {
      growth.pattern = Pattern::kStopped;
      growth.stop = curve.instant(stop);
      growth.most_next_gain = (unseen_gain + series_.quantum) / rest;
      return growth;
    }
    const double latest_gain = curve.floor(last) - curve.floor_at(1 - kMinSpan * span);
    growth.most_next_gain =
        (latest_gain + std::sqrt(series_.quantum * (latest_gain + series_.quantum))) /
        (kMinSpan * span);
    // A cache's misses may be most of the work, so its end may show only by the clock.
    const size_t late = by_time_.index_at(1 - kMinSpan);
    const bool has_run_out_in_time = 1 - curve.position(late) >= kStartUp &&
                                     curve.gain_from(late) <= kSpentRate * kMinSpan * fit.gain;
    const bool has_run_out =
        span >= kMinSpan && fit.rises >= kMinRises &&
        (growth.most_next_gain <= kSpentRate * fit.gain / span || has_run_out_in_time);
    growth.pattern = has_run_out || fit.decay > kConfidence * fit.decay_error ? Pattern::kSlowing
                                                                              : Pattern::kSparse;
    if (!has_run_out && late_gain >= min_gain_) growth.trend = Trend::kUnproven;
    return growth;
  }

  const Series& series_;
  const Curve by_time_;
  const Curve by_work_;
  const double min_gain_;
  const size_t warm_;   // the last point of the start-up
  const double fall_;   // the largest after that
  const double swing_;  // that must be reckoned with
  const bool has_turnover_;
};

std::optional<Growth::Survival> survival_of(const Series& series) {
  if (series.births.empty() || series.earlier_births.empty()) return std::nullopt;
  const Reading& then = series.earlier_births.back();
  // Births are known by band, so the band that the earlier reading falls in counts as older.
  const auto edge = std::ranges::lower_bound(series.births, then.at.work, {},
                                             [](const Reading& one) { return one.at.work; });
  const double left = (edge != series.births.end() ? *edge : series.births.back()).amount;
  const bool is_intact =
      left >= then.amount && amount_at(series.births, then.at.time_us) >= 0.98 * then.amount;
  return Growth::Survival{then.at, then.amount, std::max(0.0, then.amount - left), is_intact};
}

// Whether no exact reading is far from what the births of today's members say, on one side.
bool agree(const Series& series, double tolerance, double side) {
  return std::ranges::none_of(series.readings, [&](const Reading& reading) {
    const double born = amount_at(series.births, reading.at.time_us);
    return !reading.is_upper_bound && side * (reading.amount - born) > tolerance;
  });
}

// Survivors from the whole run are growth. Those from its end alone may be a sliding window, unless
// the readings show that there were no others before them.
bool is_borne_out(const Series& series, const Growth& by_births) {
  const double tolerance = by_births.gain / kMinGainInSwings;
  if (!agree(series, tolerance, 1)) return false;
  const double first_us = series.births.front().at.time_us;
  const double end_us = series.births.back().at.time_us;
  const double start_us = by_births.start.time_us;
  const double span = (end_us - start_us) / (end_us - first_us);
  if (span >= 1 - kMinSpan || (span >= kMinSurgeSpan && !series.is_sparse())) return true;
  const double earlier = series.births.back().amount - by_births.gain;
  return std::ranges::any_of(series.readings, [&](const Reading& reading) {
    const double born = amount_at(series.births, reading.at.time_us);
    return reading.at.time_us > std::max(first_us, start_us - (end_us - start_us)) &&
           born - earlier < by_births.gain / 2 && reading.amount - born < tolerance;
  });
}

// Members that are kept elsewhere first have births that end early, and go on joining.
Growth judge_late_joiners(const Series& series, const Growth& by_readings) {
  const Curve born(series.births, Clock::kTime);
  const Growth growth =
      Judge(series, std::span(series.births).first(born.stop_from(0) + 1), false).judge();
  const Curve joined(series.readings, Clock::kWork);
  const bool goes_on = joined.fit_from(0, series.quantum).latest_rate >= 1;
  if (growth.trend != Trend::kGrowing || !goes_on) return by_readings;
  return {Trend::kGrowing,     growth.pattern, joined.instant(0), joined.instant(joined.last()),
          joined.gain_from(0), growth.rises};
}

// A few members that never leave hide among many that come and go. They show as survivors of all
// ages, none of which has been lost since an earlier reading.
std::optional<Growth> judge_lasting_members(const Series& series) {
  if (series.births.empty() || series.earlier_births.empty()) return std::nullopt;
  const Instant& start = series.births.front().at;
  const Reading& end = series.births.back();
  const auto born_by = [&](std::span<const Reading> births, double share) {
    return amount_at(births, std::lerp(start.time_us, end.at.time_us, share)) -
           births.front().amount;
  };
  if (born_by(series.births, kMinSpan) <
      (1 - kStartUp / 2) * born_by(series.earlier_births, kMinSpan)) {
    return std::nullopt;
  }
  // The younger half is left out, as most of those may yet leave.
  std::vector<Reading> old = series.births;
  std::erase_if(old, [&](const Reading& born) {
    return 2 * born.at.time_us > start.time_us + end.at.time_us;
  });
  if (old.size() < kMinReadings) return std::nullopt;
  Growth growth = Judge(series, old, true).judge();
  const double middle_aged = born_by(series.births, 1 - kMinSpan) - born_by(series.births, 0.5);
  if (growth.trend != Trend::kGrowing || growth.pattern != Pattern::kSteady ||
      growth.start.time_us > std::lerp(start.time_us, end.at.time_us, kStartUp) ||
      growth.gain < end.amount * kStartUp / 2 || middle_aged < growth.gain * kSpentRate) {
    return std::nullopt;
  }
  growth.stop = old.back().at;
  growth.is_idle_since_stop = false;
  growth.is_of_lasting_members = true;
  return growth;
}

// A window whose oldest members have just begun to leave has reached its size. A backlog was losing
// members all along, so its earlier births fall short of its earlier readings.
bool has_begun_to_leave(const Series& series, const Growth::Survival& survival) {
  const double tolerance = kStartUp / 2 * survival.members;
  const auto had_lost = [&](const Reading& reading) {
    return !reading.is_upper_bound && reading.at.time_us < survival.since.time_us &&
           reading.amount - amount_at(series.earlier_births, reading.at.time_us) > tolerance;
  };
  const auto oldest = std::ranges::find_if(
      series.earlier_births, [&](const Reading& born) { return born.amount >= survival.lost / 2; });
  return !series.is_sparse() &&
         survival.lost >= std::max(2 * tolerance, kMinEvents * series.quantum) &&
         std::ranges::none_of(series.readings, had_lost) &&
         amount_at(series.births, oldest->at.time_us) < oldest->amount / 2;
}

Growth judge(const Series& series, bool has_turnover, double least_swing) {
  Growth by_readings = Judge(series, series.readings, has_turnover, least_swing).judge();
  const bool is_sparse = series.is_sparse();
  // A few readings of what comes and goes may rise by chance.
  if (is_sparse && has_turnover) by_readings.trend = std::min(by_readings.trend, Trend::kUnproven);
  if (series.births.empty()) return by_readings;
  // The births show a stop between the last two readings.
  if (by_readings.trend != Trend::kBounded && !by_readings.is_idle_since_stop && !has_turnover &&
      agree(series, kStartUp * series.births.back().amount, -1)) {
    const Growth by_births = Judge(series, series.births, false).judge();
    const bool has_stopped = by_births.trend == Trend::kBounded
                                 ? by_births.pattern == Pattern::kStopped
                                 : by_births.is_idle_since_stop;
    if (has_stopped && by_births.gain >= by_readings.gain / 2) return by_births;
  }
  if (by_readings.trend == Trend::kGrowing) return by_readings;
  if (is_sparse || by_readings.trend == Trend::kUnproven) {
    Growth by_births = Judge(series, series.births, has_turnover).judge();
    // A pool whose members leave is refilled in steps, at each peak of the load.
    const bool may_be_refills = has_turnover && by_births.pattern == Pattern::kSteps;
    if (by_births.trend == Trend::kGrowing && !may_be_refills && is_borne_out(series, by_births)) {
      return by_births;
    }
    if (by_readings.trend == Trend::kUnproven &&
        (is_sparse || by_births.pattern == Pattern::kSurge)) {
      if (is_sparse && !has_turnover && by_births.trend == Trend::kBounded &&
          !agree(series, kStartUp * series.births.back().amount, -1) &&
          series.readings.back().amount > series.readings.front().amount) {
        return judge_late_joiners(series, by_readings);
      }
      by_births.trend = std::min(by_births.trend, Trend::kUnproven);
      return by_births;
    }
  }
  return has_turnover ? judge_lasting_members(series).value_or(by_readings) : by_readings;
}

}  // namespace

Growth judge_growth(const Series& series) {
  if (series.readings.size() < 2) return {};
  const std::optional<Growth::Survival> survival = survival_of(series);
  bool has_turnover = false;
  if (survival) {
    const double net_gain = series.births.back().amount - survival->members;
    has_turnover = survival->lost > std::max(kMinSpan * net_gain, series.quantum);
  }
  // Readings may happen to miss every fall of what is replaced all the time.
  const bool is_replaced = survival && survival->lost_share() > 0.5;
  Growth growth = judge(series, has_turnover, is_replaced ? kReplacedSwing * survival->members : 0);
  growth.survival = survival;
  if (growth.trend == Trend::kGrowing && survival && has_begun_to_leave(series, *survival)) {
    growth.trend = Trend::kUnproven;
    growth.pattern = Pattern::kLeaving;
  }
  if (has_turnover && growth.trend == Trend::kBounded) growth.pattern = Pattern::kTurnover;
  return growth;
}

}  // namespace heapbuddy
