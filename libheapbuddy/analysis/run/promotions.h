#pragma once

#include <cstdint>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// Adds up, by context, what survived minor collections. A minor frees nothing old, so that is what
// each context has gained in live bytes since the collection before.
class PromotionTally : public ProfileObserver {
 public:
  explicit PromotionTally(uint64_t first_collection = 0) : first_collection_(first_collection) {}

  void on_change(const Profile& profile, const ContextChange& change) override;
  void on_collection(const Profile& profile, const Collection& collection) override;

  // By type and line of the program's own, largest first. `live_bytes` is what was promoted.
  std::vector<Site> sites(const Symbols& symbols, const Charging& charging) const;

 private:
  struct Tally {
    // Differences wrap around, so a loss is a gain of more than INT64_MAX.
    uint64_t gained_objects = 0;
    uint64_t gained_bytes = 0;
    uint64_t promoted_bytes = 0;
    bool has_changed = false;
  };

  uint64_t first_collection_;
  uint64_t next_collection_ = 0;
  std::vector<Tally> tallies_;
  std::vector<ContextId> changed_;
};

}  // namespace heapbuddy
