#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

namespace heapbuddy {

// A point of a run. Its work stands still while the program is idle.
struct Instant {
  double time_us = 0;
  double work = 0;  // the bytes allocated so far
  // The objects and native blocks allocated so far. Growth is fitted to these and not to the bytes,
  // which the copies of a growing array would inflate.
  double allocations = 0;
};

inline Instant instant_of(uint64_t time_us, uint64_t allocated_bytes) {
  return {static_cast<double>(time_us), static_cast<double>(allocated_bytes)};
}

struct Reading {
  Instant at;
  double amount = 0;
  bool is_upper_bound = false;  // it may include garbage, or what others hold
};

// The amount at a time, between the readings around it.
double amount_at(std::span<const Reading> readings, double time_us);

// With fewer exact readings than this, the members' births give a series its shape.
constexpr size_t kMinReadings = 6;

// The size of one subject over a run, in any unit: objects, bytes, threads.
struct Series {
  // In order. The first is the start of the run or of the window, and is exact.
  std::vector<Reading> readings = {};
  // Of what the last exact reading counts, how much had been born by each instant. May be empty.
  std::vector<Reading> births = {};
  // The same for an earlier reading, which is its last entry.
  std::vector<Reading> earlier_births = {};

  double unit_bytes = 1;  // what one unit costs, with all that it holds
  double quantum = 1;     // the units that one member or one sample stands for
  // The user chose the instants, so the first is no start-up and two can show growth.
  bool is_hand_picked = false;
  bool is_cut_off = false;  // the program had not finished its work when the readings end

  bool is_sparse() const;
  // The best guess, from the readings or the births.
  double amount_at(double time_us) const;
};

}  // namespace heapbuddy
