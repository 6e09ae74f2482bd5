#pragma once

namespace heapbuddy {

// Proof, as an argument, that a function runs inside a collector's pause. Any other thread may be
// suspended holding any lock, so such a function must not call malloc, stdio or a Mono function
// that locks or polls, must not throw, and must take no lock that the program's threads take.
class WorldStopped {
  friend class Collector;
  friend struct WorldStoppedForTests;
  WorldStopped() = default;
};

}  // namespace heapbuddy
