#include "profiler/support/memory_probe.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

namespace heapbuddy {

MemoryProbe::MemoryProbe() {
  std::array<int, 2> ends{};
  if (pipe2(ends.data(), O_CLOEXEC | O_NONBLOCK) != 0) return;
  reader_ = away_from_standard_streams(File(ends[0]));
  writer_ = away_from_standard_streams(File(ends[1]));
}

bool MemoryProbe::copy(uintptr_t address, void* destination, size_t bytes) const {
  for (size_t done = 0; done < bytes;) {
    const ssize_t count = write(writer_.descriptor(), reinterpret_cast<const void*>(address + done),
                                std::min<size_t>(bytes - done, PIPE_BUF));
    if (count <= 0 ||
        ::read(reader_.descriptor(), static_cast<char*>(destination) + done, count) != count) {
      return false;
    }
    done += count;
  }
  return true;
}

}  // namespace heapbuddy
