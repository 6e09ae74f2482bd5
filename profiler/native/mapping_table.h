#pragma once

#include <cstdint>
#include <map>
#include <set>

#include "profiler/native/mapping_queue.h"
#include "profiler/native/site_table.h"

namespace heapbuddy {

// The anonymous ranges whose owner is known. It counts a library's at their sites.
class MappingTable {
 public:
  struct Mapping {
    uintptr_t end;
    MappingOwner owner;
    SiteId site;
    bool is_counted;  // one part of each mmap is, and the mmap counts as released with it
  };

  explicit MappingTable(SiteTable& sites) : sites_(sites) {}

  void apply(const MappingEvent& event);

  // By start. They do not overlap.
  const std::map<uintptr_t, Mapping>& mappings() const { return mappings_; }

 private:
  // Returns whether anything was there.
  bool erase(uintptr_t start, uintptr_t end, TypeId finalizer_type);
  // Returns whether a mapping was cut in two.
  bool split_at(uintptr_t address);

  SiteTable& sites_;
  std::map<uintptr_t, Mapping> mappings_;
  std::set<uint32_t> moving_;  // tickets
};

}  // namespace heapbuddy
