#pragma once

#include <atomic>
#include <cstdint>

#include "profiler/native/site_table.h"

namespace heapbuddy {

// The site that opened each descriptor, by its number. It keeps the sites' counters in step. It has
// no lock, as a signal's handler may open and close files.
class DescriptorTable {
 public:
  // Linux's default ceiling on a process's limit. Higher numbers are not counted.
  static constexpr int kMaxDescriptors = 1 << 20;

  explicit DescriptorTable(SiteTable& sites);
  DescriptorTable(const DescriptorTable&) = delete;
  DescriptorTable& operator=(const DescriptorTable&) = delete;
  ~DescriptorTable();

  bool holds(int number) const { return has_room_for(number) && is_open(entries_[number]); }

  // If the number is still in the table, its earlier descriptor counts as closed.
  void add(int number, SiteId site);
  void remove(int number, TypeId finalizer_type);

  // Asks the kernel about at most `max_checks` descriptors, going on from where the last call
  // stopped, and removes those that were closed unseen. Only one thread may be in it.
  void remove_closed(int max_checks);

 private:
  // The low half is the site plus one, or 0 once closed. The high half counts the number's uses, so
  // that remove_closed() cannot take a new descriptor for the one that it asked about.
  using Entry = uint64_t;

  static bool has_room_for(int number) { return number >= 0 && number < kMaxDescriptors; }
  static bool is_open(Entry entry) { return static_cast<uint32_t>(entry) != 0; }
  void count_closed(Entry entry, TypeId finalizer_type);

  SiteTable& sites_;
  std::atomic<Entry>* entries_;  // resident only where used
  std::atomic<int> end_{0};      // above every number that was ever added
  int next_checked_ = 0;
};

}  // namespace heapbuddy
