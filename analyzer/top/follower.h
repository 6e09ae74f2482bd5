#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>

#include "libheapbuddy/analysis/leaks/series/live_history.h"
#include "libheapbuddy/report/run/activity.h"

namespace heapbuddy {

// Reads a log once, and from then on only what is added to it. When max-size replaces the file, it
// reads the new one.
class Follower : private ProfileObserver {
 public:
  Follower(const std::string& path, std::chrono::nanoseconds window, Charging charging);

  bool is_running() const { return reader_->profile().state == LogState::kRunning; }
  void catch_up();

  // An activity_report(), with the diagnosis_members() of the strongest causes.
  Report report(const ActivityQuery& query) const;

 private:
  using Clock = std::chrono::steady_clock;

  void on_change(const Profile& profile, const ContextChange& change) override;
  void on_survivors(const Profile& profile, const Survivors& survivors) override;
  void on_collection(const Profile& profile, const Collection& collection) override;
  void on_site_change(const Profile& profile, const SiteChange& change) override;
  void on_resource_reading(const Profile& profile, const ResourceReading& reading) override;
  void on_progress(const Profile& profile, const Progress& progress) override;
  void start_reading(const InputFile& file, const ProgressCallback& report_progress);
  void diagnose_if_due();

  const Charging charging_;
  const uint64_t window_us_;
  std::optional<RecentActivity> activity_;
  LiveHistory history_;
  std::optional<ProfileReader> reader_;
  Clock::time_point advanced_at_;
  Value::Object diagnosis_;
  std::optional<uint64_t> diagnosed_time_us_;
  Clock::time_point next_diagnosis_;
};

}  // namespace heapbuddy
