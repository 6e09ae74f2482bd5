#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "libheapbuddy/analysis/leaks/series/series.h"
#include "libheapbuddy/format/census_records.h"

namespace heapbuddy {

// What each of many contexts or resource sites had live over a run. It keeps a fixed number of
// checkpoints, closer together towards the end, and each holds only what changed.
class LevelLog {
 public:
  struct Checkpoint {
    Instant at;
    uint64_t gc = 0;
    bool is_exact = true;  // nothing in it is garbage
    size_t ids = 0;        // that were in use by then; they are given out in order
  };

  // A fall is given in two's complement.
  void add(uint32_t id, Amount difference);
  void add_checkpoint(const Instant& at, uint64_t gc, bool is_exact);

  const std::vector<Checkpoint>& checkpoints() const { return checkpoints_; }
  // The sum of each set, by set and then checkpoint.
  std::vector<std::vector<Amount>> levels_of(std::span<const std::vector<uint32_t>> sets) const;
  // By id. The second has the most bytes that each had at any checkpoint so far.
  std::vector<Amount> levels_at(size_t checkpoint) const;
  std::vector<uint64_t> peaks_until(size_t checkpoint) const;

 private:
  struct Change {
    uint32_t id;
    Amount difference;
  };
  struct Changes {
    std::vector<Change> list;  // an id may repeat
    size_t compact_size = 0;   // of the list, when none repeated
  };

  void drop_a_checkpoint();
  static void compact(Changes& changes);

  std::vector<Checkpoint> checkpoints_;
  std::vector<Changes> changes_;  // since the checkpoint before
  std::vector<Amount> pending_;   // by id
  std::vector<bool> is_pending_;
  std::vector<uint32_t> pending_ids_;
};

}  // namespace heapbuddy
