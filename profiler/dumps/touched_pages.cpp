#include "profiler/dumps/touched_pages.h"

#include <fcntl.h>
#include <unistd.h>

namespace heapbuddy {

TouchedPages::TouchedPages(bool may_open_files) : page_bytes_(sysconf(_SC_PAGESIZE)) {
  if (!may_open_files) return;
  page_map_ = away_from_standard_streams(File(open("/proc/self/pagemap", O_RDONLY | O_CLOEXEC)));
  // A sandbox may answer with zeros, even for the page that this object is on.
  Entries entries{};
  read_entries(reinterpret_cast<uintptr_t>(this) / page_bytes_, entries);
  if (!is_touched(entries[0])) page_map_.close();
}

size_t TouchedPages::read_entries(uint64_t first_page, Entries& entries) const {
  const ssize_t bytes = pread(page_map_.descriptor(), entries.data(), sizeof(entries),
                              static_cast<off_t>(first_page * sizeof(uint64_t)));
  return std::max<ssize_t>(bytes, 0) / sizeof(uint64_t);
}

}  // namespace heapbuddy
