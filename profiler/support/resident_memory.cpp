#include "profiler/support/resident_memory.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <charconv>

namespace heapbuddy {
namespace {

constexpr const char* kPath = "/proc/self/statm";

File open_statm() { return away_from_standard_streams(File(open(kPath, O_RDONLY | O_CLOEXEC))); }

}  // namespace

ResidentMemory::ResidentMemory()
    : statm_(open_statm(), kPath), page_bytes_(sysconf(_SC_PAGESIZE)) {}

uint64_t ResidentMemory::bytes() const {
  const File reopened = statm_.is_still_ours() ? File() : open_statm();
  std::array<char, 128> text{};
  const ssize_t length =
      pread(reopened ? reopened.descriptor() : statm_.descriptor(), text.data(), text.size(), 0);
  const char* const end = text.data() + std::max<ssize_t>(length, 0);
  const char* const space = std::find(text.cbegin(), end, ' ');
  uint64_t pages = 0;
  if (space != end) std::from_chars(space + 1, end, pages);
  return pages * page_bytes_;
}

}  // namespace heapbuddy
