#pragma once

#include <vector>

#include "libheapbuddy/analysis/leaks/births.h"
#include "libheapbuddy/model/profile_reader.h"

namespace heapbuddy {

// What each context had live after the major collections of a run. It keeps a fixed number of
// them, evenly spread, with the first and the latest few among them.
class LiveHistory : public ProfileObserver {
 public:
  // The live counters as they read at epoch 0, where differences simply add up (see Accountant).
  struct Live {
    uint64_t objects = 0;
    uint64_t bytes = 0;
    uint64_t age = 0;
    uint64_t weight = 0;

    Live& operator+=(const Live& other);
    bool operator==(const Live&) const = default;
    Counters at(uint64_t epoch) const;
  };

  struct Difference {
    ContextId context = 0;
    Live live;
  };

  // The state after a major collection. One with no allocation since the previous checkpoint is
  // skipped.
  struct Checkpoint {
    uint64_t round = 0;  // how many checkpoints came before, dropped ones included
    uint64_t gc = 0;
    uint64_t time_us = 0;
    uint64_t allocated_bytes = 0;
    std::vector<Difference> differences;  // from the previous checkpoint; a context may repeat
    size_t compact_size = 0;              // of `differences`, when none repeated
  };

  void on_change(const Profile& profile, const ContextChange& change) override;
  void on_collection(const Profile& profile, const Collection& collection) override;

  void on_survivors(const Profile& profile, const Survivors& survivors) override;

  const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }
  // The latest first: the last two censuses, and before them the one with the most live bytes.
  std::vector<const SurvivorTable*> censuses() const;

 private:
  void drop_a_checkpoint();
  void keep_census(const Profile& profile, uint64_t gc);

  std::vector<Survivors> survivors_;  // of the next collection
  std::optional<SurvivorTable> last_census_, previous_census_, largest_census_;
  std::vector<Checkpoint> checkpoints_;
  std::vector<Live> latest_;  // by context, at the last checkpoint
  std::vector<bool> has_changed_;
  std::vector<ContextId> changed_;
};

}  // namespace heapbuddy
