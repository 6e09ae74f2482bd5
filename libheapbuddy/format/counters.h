#pragma once

#include <array>
#include <cstdint>

namespace heapbuddy {

// The eight counters of a set of objects. An object's age is the number of collections that it
// survived, and its weight is size × age. "Allocated" counters include the dead.
//
// Arithmetic wraps on purpose: a difference of two Counters is a Counters too.
struct Counters {
  uint64_t allocated_objects = 0;
  uint64_t allocated_bytes = 0;
  uint64_t allocated_age = 0;
  uint64_t allocated_weight = 0;
  uint64_t live_objects = 0;
  uint64_t live_bytes = 0;
  uint64_t live_age = 0;
  uint64_t live_weight = 0;

  // In the order of the file formats.
  static constexpr auto members() {
    return std::array{&Counters::allocated_objects, &Counters::allocated_bytes,
                      &Counters::allocated_age,     &Counters::allocated_weight,
                      &Counters::live_objects,      &Counters::live_bytes,
                      &Counters::live_age,          &Counters::live_weight};
  }

  // These counters after `collections` more in which nothing is born and nothing dies.
  Counters aged_by(uint64_t collections) const {
    Counters aged = *this;
    aged.allocated_age += live_objects * collections;
    aged.live_age += live_objects * collections;
    aged.allocated_weight += live_bytes * collections;
    aged.live_weight += live_bytes * collections;
    return aged;
  }

  double average_age() const { return ratio(allocated_age, allocated_objects); }
  double average_live_age() const { return ratio(live_age, live_objects); }
  double average_size() const { return ratio(allocated_bytes, allocated_objects); }

  Counters& operator+=(const Counters& other) {
#pragma GCC unroll 8
    for (const auto member : members()) this->*member += other.*member;
    return *this;
  }
  Counters& operator-=(const Counters& other) {
#pragma GCC unroll 8
    for (const auto member : members()) this->*member -= other.*member;
    return *this;
  }
  bool operator==(const Counters&) const = default;

 private:
  static double ratio(uint64_t sum, uint64_t count) {
    return count == 0 ? 0 : static_cast<double>(sum) / static_cast<double>(count);
  }
};

// Keeps one context's Counters, without needing a visit at each collection: it stores them as
// they would have read at epoch 0, and ages them when asked. An epoch is a number of finished
// collections, so objects born before collection N, and those that die in it, do so at epoch N.
class Accountant {
 public:
  void allocate(uint64_t objects, uint64_t bytes, uint64_t epoch) {
    base_.allocated_objects += objects;
    base_.allocated_bytes += bytes;
    base_.allocated_age -= objects * epoch;
    base_.allocated_weight -= bytes * epoch;
    base_.live_objects += objects;
    base_.live_bytes += bytes;
    base_.live_age -= objects * epoch;
    base_.live_weight -= bytes * epoch;
  }

  void release(uint64_t objects, uint64_t bytes, uint64_t birth_epoch, uint64_t epoch) {
    base_.allocated_age += objects * epoch;
    base_.allocated_weight += bytes * epoch;
    base_.live_objects -= objects;
    base_.live_bytes -= bytes;
    base_.live_age += objects * birth_epoch;
    base_.live_weight += bytes * birth_epoch;
  }

  // Adds a difference in the counters as they read at `epoch`.
  void apply(const Counters& difference, uint64_t epoch) { base_ += difference.aged_by(-epoch); }

  Counters at(uint64_t epoch) const { return base_.aged_by(epoch); }
  uint64_t allocated_objects() const { return base_.allocated_objects; }
  uint64_t live_bytes() const { return base_.live_bytes; }

 private:
  Counters base_;
};

}  // namespace heapbuddy
