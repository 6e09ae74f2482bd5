#include "libheapbuddy/analysis/leaks/series/timeline.h"

#include <algorithm>
#include <cmath>
#include <iterator>
#include <utility>

namespace heapbuddy {
namespace {

// The module writes a Progress record within this time of any allocation.
constexpr double kProgressPeriodUs = 500'000;

Instant between(const std::vector<Instant>& instants, double Instant::*clock, double value) {
  const auto next = std::ranges::lower_bound(instants, value, {}, clock);
  if (next == instants.begin()) return instants.front();
  const Instant& before = *(next - 1);
  if (next == instants.end()) return before;
  const double share = (value - before.*clock) / ((*next).*clock - before.*clock);
  return {std::lerp(before.time_us, next->time_us, share),
          std::lerp(before.work, next->work, share),
          std::lerp(before.allocations, next->allocations, share)};
}

Instant instant_of(uint64_t time_us, const Usage& usage) {
  return {static_cast<double>(time_us), static_cast<double>(usage.allocated_bytes),
          static_cast<double>(usage.allocated_objects)};
}

}  // namespace

Timeline::Timeline(const Profile& profile)
    : is_hand_picked_(false), is_cut_off_(profile.state != LogState::kComplete) {
  std::vector<Instant> known;
  for (const Progress& one : profile.progress) {
    known.push_back(instant_of(one.time_us, one.usage));
  }
  for (const Collection& one : profile.collections) {
    known.push_back(instant_of(one.time_us, one.after));
  }
  known.push_back(instant_of(profile.time_us, profile.usage));
  std::ranges::stable_sort(known, {}, &Instant::time_us);
  // An idle program writes nothing, so what it allocated next belongs to the end of the silence.
  const bool shows_silence = profile.format.is_from_module() && profile.progress.size() > 2 &&
                             profile.progress.size() < 4096;
  // Mono's shutdown can take seconds, which are no part of the program's work.
  const auto exit = std::ranges::find_if(profile.collections, is_after_main);
  for (Instant instant : known) {
    if (exit != profile.collections.end() && instant.time_us > static_cast<double>(exit->time_us)) {
      break;
    }
    const Instant before = instants_.back();
    instant.work = std::max(instant.work, before.work);
    instant.allocations = std::max(instant.allocations, before.allocations);
    if (shows_silence && instant.time_us - before.time_us > 2 * kProgressPeriodUs &&
        before.time_us >= static_cast<double>(profile.thinned_until_us.value_or(0))) {
      instants_.push_back({instant.time_us - kProgressPeriodUs, before.work, before.allocations});
    }
    instants_.push_back(instant);
  }
  if (profile.window) start_ = at_time(static_cast<double>(profile.window->time_us));
}

Instant Timeline::at_work(double work) const { return between(instants_, &Instant::work, work); }

Instant Timeline::at_time(double time_us) const {
  Instant instant = between(instants_, &Instant::time_us, time_us);
  instant.time_us = time_us;
  return instant;
}

std::vector<Reading> Timeline::births(const AgeBands& members, const Instant& now) const {
  std::vector<Reading> births;
  double born = 0;
  for (size_t band = 0; band < kAgeBands; ++band) {
    Instant end = at_work(kAgeBandEdges[band + 1] * now.work);
    end.time_us = std::min(end.time_us, now.time_us);
    births.push_back({band + 1 < kAgeBands ? end : at_time(now.time_us), born += members[band]});
  }
  if (born == 0 || is_hand_picked_ || now.time_us <= start_.time_us) return {};
  return from_start(std::move(births));
}

Series Timeline::series(std::vector<Reading> readings) const {
  for (Reading& reading : readings) {
    reading.at.allocations += at_time(reading.at.time_us).allocations;
  }
  return {.readings = is_hand_picked_ ? std::move(readings) : from_start(std::move(readings)),
          .is_hand_picked = is_hand_picked_,
          .is_cut_off = is_cut_off_};
}

std::vector<Reading> Timeline::from_start(std::vector<Reading> readings) const {
  std::vector<Reading> exact(1);
  std::ranges::remove_copy(readings, std::back_inserter(exact), true, &Reading::is_upper_bound);
  const Reading origin = {start_, start_.time_us > 0 ? amount_at(exact, start_.time_us) : 0};
  std::erase_if(readings, [&](const Reading& one) {
    return start_.time_us > 0 && one.at.time_us <= start_.time_us;
  });
  readings.insert(readings.begin(), origin);
  return readings;
}

}  // namespace heapbuddy
