#pragma once

#include <cstdint>
#include <deque>
#include <map>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/read/mlpd_heapshot.h"
#include "libheapbuddy/read/mlpd_ledger.h"

namespace heapbuddy::mlpd {

// The moves of one pause. Mono reports some after their collection's end, so those of two
// collections cannot be told apart, and are followed in their order.
class Moves {
 public:
  void add(uint64_t from, uint64_t to);
  // Where the object is that was at `address` before the pause.
  uint64_t follow(uint64_t address) const;
  size_t size() const { return moves_.size(); }
  uint64_t lowest_source() const { return lowest_source_; }
  uint64_t highest_source() const { return highest_source_; }
  void count_collection() { ++collections_; }

 private:
  struct Move {
    uint64_t to;
    uint32_t again;  // the number of the next move from the same address, or 0
  };

  MappedVector<Move> moves_;   // numbered from 1
  MappedMap<uint32_t> first_;  // by the address before
  int collections_ = 0;
  uint64_t lowest_source_ = UINT64_MAX;
  uint64_t highest_source_ = 0;
  // Few objects move, and this spares the others the search.
  std::vector<bool> may_have_moved_;
};

// Follows each object from its allocation, and tells the ledger of its death. The file has no event
// for that: a young object is dead if a collection neither moves nor pins it, and an old one if a
// heapshot lacks it.
class ObjectTracker {
 public:
  ObjectTracker(SymbolTable& symbols, Ledger& ledger) : symbols_(symbols), ledger_(ledger) {}

  void add(SiteId site, uint64_t address, uint64_t bytes, uint64_t time_ns);
  // At each sync point, before any of the functions below.
  void date_births(uint64_t time_ns);

  // Once for each pause with a collection. `heapshot` may be empty. Returns the promoted bytes.
  uint64_t collect(const Moves& moves, bool has_major, std::span<const Root> roots,
                   Heapshot& heapshot);
  // Without a heapshot, an old object is known to be dead only once another lies in its place.
  void drop_overwritten();
  // Leaves live what the heapshot has, and gives its objects their origins. Those that were not
  // followed count under their type, without a backtrace.
  void match(Heapshot& heapshot);
  void drop_all();
  // After the last collection of a pause, for which the world had stopped at `stopped_ns`.
  void end_pause(uint64_t stopped_ns, Moves moves, bool had_heapshot);

 private:
  struct Object {
    uint64_t address;
    uint64_t born_at;  // the bytes allocated before it; until date_births(), its tick
    uint32_t bytes;
    SiteId site;
    uint32_t birth_epoch;
    uint32_t placed_epoch : 31;  // when it came to this address
    uint32_t was_pinned : 1;

    std::pair<uint32_t, uint64_t> arrival() const { return {placed_epoch, born_at}; }
  };

  // A thread that ends hands in its last buffer by itself, so that may come after some pauses.
  struct PastPause {
    uint64_t stopped_ns;
    Moves moves;
    MappedMap<bool> pinned;
    bool had_heapshot;
  };

  void add_late(SiteId site, uint64_t address, uint64_t bytes, uint64_t time_ns);
  bool take_unfollowed(SiteId site, uint64_t address, uint64_t bytes);
  void drop(const Object& object) {
    ledger_.remove_live(object.site, {1, object.bytes}, object.birth_epoch);
  }
  bool is_in_nursery(uint64_t address) const {
    return address >= nursery_start_ && address < nursery_end_;
  }
  bool follows_nursery(const Object& object) const;
  void move_old_objects(const Moves& moves);
  void widen_nursery(const Moves& of_minor);
  void take_young_from_old();
  std::vector<bool> find_overwritten_young();
  void widen_nursery(const Object& object);
  void find_nursery(const Moves& moves);
  void count_unfollowed(const Heapshot& heapshot);

  SymbolTable& symbols_;
  Ledger& ledger_;
  MappedVector<Object> young_;  // those that earlier collections left in the nursery come first
  MappedVector<Object> old_;
  size_t kept_young_ = 0;
  size_t dated_young_ = 0;
  size_t checked_old_ = 0;  // how many the latest search for the dead left
  uint64_t nursery_start_ = UINT64_MAX;
  uint64_t nursery_end_ = 0;

  // Threads' buffers follow each other, so births are put in order by ticks of about a millisecond.
  std::vector<uint64_t> bytes_by_tick_;
  uint64_t dated_ns_ = 0;
  uint64_t dated_bytes_ = 0;

  MappedMap<bool> pinned_;  // the nursery's objects that a root of the latest pause refers to
  std::deque<PastPause> past_pauses_;
  uint64_t latest_stop_ns_ = 0;
  uint64_t forgotten_stop_ns_ = 0;  // of the latest pause that is no longer among them
  bool has_young_among_old_ = false;

  std::map<SiteId, Amount> unfollowed_;          // in the latest heapshot
  MappedVector<uint64_t> unfollowed_addresses_;  // in order
  uint64_t unfollowed_epoch_ = 0;
};

}  // namespace heapbuddy::mlpd
