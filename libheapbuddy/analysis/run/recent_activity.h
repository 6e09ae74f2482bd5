#pragma once

#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "libheapbuddy/model/profile_reader.h"

// What a program has done lately: the figures of `top`.
namespace heapbuddy {

// Sums by context over the latest stretch of a run. They are kept in a fixed number of slices, so
// memory does not follow the number of collections in that stretch.
class SlidingSums {
 public:
  struct Mark {
    uint64_t time_us = 0;
    uint64_t collection = 0;
  };

  explicit SlidingSums(uint64_t window_us) : window_us_(window_us) {}

  void add(ContextId context, int64_t amount) { pending_.add(context, amount); }
  bool has_pending() const { return !pending_.entries.empty(); }

  // What was added has happened by `mark`, and counts from now on. The first mark only starts the
  // stretch.
  void settle(Mark mark);

  // The sums cover exactly this stretch: the window, or more if marks are far apart.
  bool empty() const { return slices_.empty(); }
  Mark start() const { return slices_.front().start; }
  Mark end() const { return slices_.back().end; }

  std::vector<int64_t> by_context(size_t context_count) const;

 private:
  using Amounts = std::vector<std::pair<ContextId, int64_t>>;

  // An entry for each context that was added to. Emptying `entries` empties it.
  struct OpenAmounts {
    Amounts entries;
    std::vector<uint32_t> places;  // by context; valid only if the entry there is that context's

    void add(ContextId context, int64_t amount);
  };

  struct Slice {
    Mark start;
    Mark end;
    Amounts amounts;  // the last slice's are in `latest_slice_`
  };

  uint64_t window_us_;
  std::optional<Mark> latest_;
  OpenAmounts pending_;
  OpenAmounts latest_slice_;
  std::deque<Slice> slices_;
};

class RecentActivity : public ProfileObserver {
 public:
  explicit RecentActivity(uint64_t window_us);

  // An idle program writes nothing, so its rates fall only if the reader says what time it is.
  void note_silence_until(uint64_t time_us);

  const SlidingSums& allocated_bytes() const { return allocated_; }

  // From one collection to another: between them, live bytes only follow the nursery filling up.
  const SlidingSums& growth_bytes() const { return growth_; }

  void on_change(const Profile& profile, const ContextChange& change) override;
  void on_collection(const Profile& profile, const Collection& collection) override;
  void on_progress(const Profile& profile, const Progress& progress) override;

 private:
  SlidingSums allocated_;
  SlidingSums growth_;
};

}  // namespace heapbuddy
