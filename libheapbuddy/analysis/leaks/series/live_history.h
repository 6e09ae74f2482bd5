#pragma once

#include <cstdint>
#include <deque>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/level_log.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// Watches a log being read, and keeps what `leaks` needs of its past in bounded space, so that one
// reading is enough.
class LiveHistory : public ProfileObserver {
 public:
  // When the survivors of one major collection were born.
  struct SurvivorList {
    uint64_t gc = 0;
    Instant at;
    std::vector<Survivors> entries;
  };

  void on_change(const Profile& profile, const ContextChange& change) override;
  void on_survivors(const Profile& profile, const Survivors& survivors) override;
  void on_collection(const Profile& profile, const Collection& collection) override;
  void on_site_change(const Profile& profile, const SiteChange& change) override;
  void on_resource_reading(const Profile& profile, const ResourceReading& reading) override;

  // After collections. Those of a major are exact.
  const LevelLog& contexts() const { return contexts_; }
  // Up to where the program was done. Their instants count the native allocations.
  const LevelLog& resources() const { return resources_; }
  // The latest few, in order.
  const std::deque<SurvivorList>& survivors() const { return survivor_lists_; }
  // With allocations between them.
  uint64_t majors() const { return majors_; }

 private:
  LevelLog contexts_;
  LevelLog resources_;
  std::vector<Survivors> survivors_;  // of the next collection
  std::deque<SurvivorList> survivor_lists_;
  uint64_t majors_ = 0;
  uint64_t allocated_by_major_ = UINT64_MAX;
  double native_allocations_ = 0;
};

}  // namespace heapbuddy
