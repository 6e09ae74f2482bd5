#pragma once

#include <algorithm>
#include <array>
#include <cstdint>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// Finds the parts of an object that the program has ever touched. The rest is zero, and reading it
// would fault in every page. Unlike mincore(), the kernel's page map tells such a page from one
// that is in swap. Safe in a pause.
class TouchedPages {
 public:
  explicit TouchedPages(bool may_open_files = true);

  // Calls `visit(offset, part)` in order. Without a page map, all of `memory` counts as touched.
  template <class Visit>
  void for_each_part(Bytes memory, Visit visit) const {
    const auto start = reinterpret_cast<uintptr_t>(memory.data());
    Entries entries;
    for (size_t offset = 0; offset < memory.size();) {
      const size_t count = read_entries((start + offset) / page_bytes_, entries);
      if (count == 0) return visit(offset, memory.subspan(offset));
      for (size_t index = 0; index < count && offset < memory.size(); ++index) {
        const size_t length =
            std::min(memory.size() - offset, page_bytes_ - (start + offset) % page_bytes_);
        if (is_touched(entries[index])) visit(offset, memory.subspan(offset, length));
        offset += length;
      }
    }
  }

 private:
  using Entries = std::array<uint64_t, 512>;

  static bool is_touched(uint64_t entry) { return entry >> 62 != 0; }  // in memory, or in swap
  size_t read_entries(uint64_t first_page, Entries& entries) const;

  size_t page_bytes_;
  File page_map_;
};

}  // namespace heapbuddy
