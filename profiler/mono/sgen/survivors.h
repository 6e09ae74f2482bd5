#pragma once

#include "profiler/accounting/object_tracker.h"
#include "profiler/mono/sgen/mark_bit_check.h"
#include "profiler/mono/sgen/mark_bits.h"
#include "profiler/mono/sgen/moves.h"
#include "profiler/support/address_set.h"

namespace heapbuddy {

enum class WalkOccasion {
  kMinor,  // a check only: the walk still sees dead old objects
  kMajor,
  kMajorWithoutMarks,
  kDomainUnload,  // the domain's objects have vanished, young ones too, with no collection
};

// How many objects a walk may find that the tracker has not heard of: one for each thread that is
// between an allocation and its hook, or any number under sampling.
constexpr uint64_t kAnyNumberUntracked = UINT64_MAX;

// Tells the tracker what survived under SGen: by the objects' headers and mark bits, by reported
// moves, or by a walk of the heap, which also checks the other two.
class SgenSurvivors {
 public:
  explicit SgenSurvivors(ObjectTracker& tracker) : tracker_(tracker) {}

  // For a major collection, before read_headers(): follows the old objects that were evacuated, and
  // removes the unmarked if the marks are trusted. If they are not, apply_walk() must follow.
  void read_marks(const WorldStopped& stopped, bool will_be_walked);
  MarkBitCheck& marks() { return check_; }

  // These two update the young objects, and return the bytes promoted. With `had_major`, old ones
  // may have moved too.
  uint64_t read_headers(const WorldStopped& stopped);
  uint64_t apply_moves(const WorldStopped& stopped, SgenMoves& moves, AddressSet& nursery,
                       bool had_major);

  // Removes the objects that a walk did not see. Returns null, or why the tracker's picture of the
  // heap cannot be right; nothing that follows from it may then be reported.
  const char* apply_walk(const WorldStopped& stopped, AddressSet& seen, WalkOccasion occasion,
                         uint64_t max_untracked);

 private:
  bool is_marked(TrackedObject& object);

  ObjectTracker& tracker_;
  SgenMarks marks_;
  MarkBitCheck check_;
};

}  // namespace heapbuddy
