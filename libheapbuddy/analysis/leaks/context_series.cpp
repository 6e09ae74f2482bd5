#include "libheapbuddy/analysis/leaks/context_series.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kReadingsPerKind = 100;

// The module writes a Progress record within this time of any allocation.
constexpr uint64_t kProgressPeriodUs = 500'000;

Level since(const Level& origin, const Level& now) {
  const auto gain = [](const Amount& before, const Amount& after) {
    return Amount{excess(after.objects, before.objects), excess(after.bytes, before.bytes)};
  };
  return {gain(origin.allocated, now.allocated), gain(origin.live, now.live)};
}

class SeriesObserver : public ProfileObserver {
 public:
  SeriesObserver(const Profile& whole, const std::vector<std::vector<ContextId>>& sets, uint64_t gc)
      : whole_(whole), gc_(gc), sets_of_(whole.symbols.context_count()), now_(sets.size()) {
    for (uint32_t set = 0; set < sets.size(); ++set) {
      for (const ContextId context : sets[set]) {
        if (context < sets_of_.size()) sets_of_[context].push_back(set);
      }
    }
    series_.levels.resize(sets.size());
    if (whole.window) {
      series_.origin = {Reading::Kind::kProgress, 0, whole.window->time_us,
                        whole.window->allocated_bytes};
    }
    keep(previous_ = series_.origin);
    at_origin_ = now_;
  }

  ContextSeries take() { return std::move(series_); }

 private:
  void on_change(const Profile& /*profile*/, const ContextChange& change) override {
    if (change.context >= sets_of_.size()) return;
    contexts_ = std::max<size_t>(contexts_, change.context + 1);
    const Counters& difference = change.difference;
    for (const uint32_t set : sets_of_[change.context]) {
      now_[set].allocated += {difference.allocated_objects, difference.allocated_bytes};
      now_[set].live += {difference.live_objects, difference.live_bytes};
    }
  }

  void on_progress(const Profile& /*profile*/, const Progress& progress) override {
    consider({Reading::Kind::kProgress, 0, progress.time_us, progress.usage.allocated_bytes},
             false);
  }

  void on_collection(const Profile& /*profile*/, const Collection& collection) override {
    if (collection.deferred && collection.number != gc_) return;
    const bool is_major = collection.kind == CollectionKind::kMajor;
    constexpr uint64_t kLatestKept = 4;
    // A rise that is short in time and work must still show.
    const bool is_new_peak =
        is_major && collection.after.live_bytes > peak_bytes_ + peak_bytes_ / 8;
    if (is_new_peak) peak_bytes_ = collection.after.live_bytes;
    consider(
        {is_major ? Reading::Kind::kMajor : Reading::Kind::kMinor, collection.number,
         collection.time_us, collection.after.allocated_bytes},
        is_new_peak || collection.number == gc_ || collection.number + kLatestKept >= whole_.epoch);
    if (collection.number != gc_) return;
    series_.chosen = series_.readings.size() - 1;
  }

  void on_gap(const Profile& /*profile*/, const Gap& /*gap*/) override { follows_gap_ = true; }

  void consider(Reading reading, bool is_needed) {
    const bool was_silent = !std::exchange(follows_gap_, false);
    if (reading.time_us > whole_.time_us) return;
    if (whole_.window && reading.time_us <= series_.origin.time_us) {
      at_origin_ = now_;
      return;
    }
    reading.contexts = contexts_;
    reading.time_us = std::max(reading.time_us, previous_.time_us);
    reading.allocated_bytes = std::max(reading.allocated_bytes, previous_.allocated_bytes);
    // An idle program writes nothing. Without a reading at the end of the silence, what it
    // allocated next would seem spread over all of it.
    const uint64_t gap_us = reading.time_us - previous_.time_us;
    if (was_silent && whole_.progress.size() > 2 &&
        gap_us > std::max(2 * kProgressPeriodUs, whole_.time_us / kReadingsPerKind)) {
      series_.readings.push_back({Reading::Kind::kProgress, 0, reading.time_us - kProgressPeriodUs,
                                  previous_.allocated_bytes, previous_.contexts});
      for (std::vector<Level>& levels : series_.levels) levels.push_back(levels.back());
    }
    previous_ = reading;
    Reading& kept = latest_kept_[static_cast<size_t>(reading.kind)];
    if (is_needed ||
        reading.time_us - kept.time_us >
            (whole_.time_us - series_.origin.time_us) / kReadingsPerKind ||
        reading.allocated_bytes - kept.allocated_bytes >
            whole_.usage.allocated_bytes / kReadingsPerKind) {
      keep(kept = reading);
    }
  }

  void keep(const Reading& reading) {
    series_.readings.push_back(reading);
    for (size_t set = 0; set < now_.size(); ++set) {
      series_.levels[set].push_back(at_origin_.empty() ? now_[set]
                                                       : since(at_origin_[set], now_[set]));
    }
  }

  const Profile& whole_;
  const uint64_t gc_;
  std::vector<std::vector<uint32_t>> sets_of_;  // by context
  std::vector<Level> now_;
  std::vector<Level> at_origin_;
  size_t contexts_ = 0;
  uint64_t peak_bytes_ = 0;
  bool follows_gap_ = false;
  Reading previous_;
  std::array<Reading, 3> latest_kept_{};  // by kind
  ContextSeries series_;
};

}  // namespace

double ContextSeries::time_us_at(double allocated_bytes) const {
  const auto position = [](const Reading& reading) {
    return static_cast<double>(reading.allocated_bytes);
  };
  const auto next = std::ranges::lower_bound(readings, allocated_bytes, {}, position);
  if (next == readings.begin()) return static_cast<double>(next->time_us);
  const Reading& before = *(next - 1);
  if (next == readings.end()) return static_cast<double>(before.time_us);
  return std::lerp(static_cast<double>(before.time_us), static_cast<double>(next->time_us),
                   (allocated_bytes - position(before)) / (position(*next) - position(before)));
}

ContextSeries measure_series(const Profile& profile,
                             const std::vector<std::vector<ContextId>>& sets, uint64_t gc) {
  SeriesObserver observer(profile, sets, gc);
  replay(profile, observer);
  return observer.take();
}

}  // namespace heapbuddy
