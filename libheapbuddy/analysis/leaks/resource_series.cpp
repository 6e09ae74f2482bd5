#include "libheapbuddy/analysis/leaks/resource_series.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

class StepObserver : public ProfileObserver {
 public:
  StepObserver(const Profile& whole, const std::vector<std::vector<SiteId>>& sets)
      : sets_of_(whole.resources.sites.size()), now_(sets.size()) {
    series_.start_us = whole.window ? whole.window->time_us : 0;
    series_.end_us = std::max<uint64_t>(
        1, excess(whole.resources.exit_us.value_or(whole.time_us), series_.start_us));
    series_.sets.resize(sets.size());
    for (uint32_t set = 0; set < sets.size(); ++set) {
      for (const SiteId site : sets[set]) sets_of_[site].push_back(set);
    }
  }

  ResourceSeries take() {
    fill_until(ResourceSeries::kSteps);
    return std::move(series_);
  }

 private:
  void on_site_change(const Profile& profile, const SiteChange& change) override {
    if (change.site >= sets_of_.size()) return;
    const Resource resource = profile.resources.sites[change.site].resource;
    if (resource == Resource::kBlock || resource == Resource::kMapping) {
      pending_work_ += change.added.acquired_bytes;
    }
    for (const uint32_t set : sets_of_[change.site]) pending_.emplace_back(set, change.added);
  }

  // Changes come before the reading that dates them.
  void on_resource_reading(const Profile& /*profile*/, const ResourceReading& reading) override {
    if (advance_to(reading.time_us)) {
      native_work_ += pending_work_;
      for (const auto& [set, added] : pending_) now_[set] += added;
      for (const auto& [set, added] : pending_) {
        series_.sets[set].peak_bytes =
            std::max(series_.sets[set].peak_bytes, now_[set].live_bytes());
      }
    }
    pending_work_ = 0;
    pending_.clear();
  }

  void on_progress(const Profile& /*profile*/, const Progress& progress) override {
    if (advance_to(progress.time_us)) managed_work_ = progress.usage.allocated_bytes;
  }

  // False past the end.
  bool advance_to(uint64_t time_us) {
    time_us = excess(time_us, series_.start_us);
    if (time_us > series_.end_us) return false;
    fill_until(
        std::min(static_cast<size_t>(share_of(time_us, series_.end_us) * ResourceSeries::kSteps),
                 ResourceSeries::kSteps - 1));
    return true;
  }

  void fill_until(size_t end) {
    for (; step_ < end; ++step_) {
      series_.work_bytes[step_] = managed_work_ + native_work_;
      for (size_t set = 0; set < now_.size(); ++set) {
        series_.sets[set].live[step_] = {now_[set].live(), now_[set].live_bytes()};
        series_.sets[set].acquired_bytes[step_] = now_[set].acquired_bytes;
      }
    }
  }

  std::vector<std::vector<uint32_t>> sets_of_;  // by site
  std::vector<ResourceCounters> now_;
  std::vector<std::pair<uint32_t, ResourceCounters>> pending_;
  uint64_t pending_work_ = 0;
  uint64_t native_work_ = 0;
  uint64_t managed_work_ = 0;
  size_t step_ = 0;
  ResourceSeries series_;
};

}  // namespace

ResourceSeries measure_resources(const Profile& profile,
                                 const std::vector<std::vector<SiteId>>& sets) {
  StepObserver observer(profile, sets);
  replay(profile, observer);
  return observer.take();
}

}  // namespace heapbuddy
