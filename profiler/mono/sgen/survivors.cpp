#include "profiler/mono/sgen/survivors.h"

#include <algorithm>

#include "profiler/mono/sgen/object_header.h"

namespace heapbuddy {

using Kind = Survival::Kind;

inline bool SgenSurvivors::is_marked(TrackedObject& object) {
  if (!check_.is_worth_reading()) return false;
  if (object.is_unsized && !SgenHeader(object.address).has_moved()) [[unlikely]] {
    tracker_.finish_sizing(object);
  }
  const SgenMarks::Mark mark = marks_.mark_of(object.address, object.size());
  if (mark == SgenMarks::Mark::kUnreadable) [[unlikely]] {
    check_.fail();
  }
  return mark == SgenMarks::Mark::kSet;
}

[[gnu::flatten]] void SgenSurvivors::read_marks(const WorldStopped& stopped, bool will_be_walked) {
  check_.begin_major(will_be_walked);
  tracker_.update_old(stopped, !check_.is_trusted(), [&](TrackedObject& object) -> Survival {
    const bool has_mark = is_marked(object);
    // A marked object has not moved, so its header need not be read, which would miss the cache.
    if (check_.is_trusted() && has_mark) return {Kind::kUnchanged};
    if (const SgenHeader header(object.address); header.has_moved()) {
      if (has_mark) check_.fail();
      return {Kind::kMoved, header.new_address()};
    }
    if (check_.is_trusted()) return {Kind::kDead};
    has_mark ? check_.note_marked() : check_.note_unmarked(object.address);
    return {Kind::kUnchanged};
  });
}

[[gnu::flatten]] uint64_t SgenSurvivors::read_headers(const WorldStopped& stopped) {
  return tracker_.update_young(stopped, [](const TrackedObject& object) -> Survival {
    const SgenHeader header(object.address);
    if (header.has_moved()) return {Kind::kMoved, header.new_address()};
    return {header.is_pinned() ? Kind::kPinned : Kind::kDead};
  });
}

uint64_t SgenSurvivors::apply_moves(const WorldStopped& stopped, SgenMoves& moves,
                                    AddressSet& nursery, bool had_major) {
  if (had_major) {
    tracker_.update_old(stopped, false, [&](const TrackedObject& object) -> Survival {
      const uint64_t destination = moves.destination_of(object.address, false);
      return {destination != 0 ? Kind::kMoved : Kind::kUnchanged, destination};
    });
  }
  return tracker_.update_young(stopped, [&](const TrackedObject& object) -> Survival {
    const uint64_t destination = moves.destination_of(object.address, had_major);
    if (destination != 0) return {Kind::kMoved, destination};
    const bool has_stayed =
        nursery.contains(object.address) && !moves.is_destination(object.address);
    return {has_stayed ? Kind::kPinned : Kind::kDead};
  });
}

const char* SgenSurvivors::apply_walk(const WorldStopped& stopped, AddressSet& seen,
                                      WalkOccasion occasion, uint64_t max_untracked) {
  if (seen.failed()) return "there is no memory left to walk the heap";
  const auto was_seen = [&](const TrackedObject& object) { return seen.contains(object.address); };
  bool are_seen =
      occasion == WalkOccasion::kDomainUnload || std::ranges::all_of(tracker_.young(), was_seen);
  if (occasion == WalkOccasion::kMinor) {
    tracker_.old().for_each([&](const TrackedObject& object) { are_seen &= was_seen(object); });
  }
  if (!are_seen) {
    return "this Mono's object headers are not as expected: a survivor was not where they said";
  }
  const auto survival_of = [&](const TrackedObject& object) -> Survival {
    if (was_seen(object)) return {Kind::kUnchanged};
    check_.note_unseen(object.address);
    return {Kind::kDead};
  };
  tracker_.update_young(stopped, survival_of);
  tracker_.update_old(stopped, false, survival_of);
  if (occasion == WalkOccasion::kMajor) check_.end_walk();
  if (tracker_.size() > seen.size()) {
    return "this Mono's collector is not as expected: two tracked objects share an address";
  }
  if (seen.size() - tracker_.size() > max_untracked) {
    return "this Mono's collector is not as expected: the heap holds objects that were not "
           "followed";
  }
  return nullptr;
}

}  // namespace heapbuddy
