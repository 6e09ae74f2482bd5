#include "profiler/support/resident_memory.h"

#include <unistd.h>

#include <array>
#include <charconv>

namespace heapbuddy {
namespace {

constexpr const char* kStatm = "/proc/self/statm";
constexpr const char* kStatus = "/proc/self/status";

}  // namespace

ResidentMemory::ResidentMemory()
    : statm_(hold_for_reading(kStatm)),
      status_(hold_for_reading(kStatus)),
      page_bytes_(sysconf(_SC_PAGESIZE)) {}

std::optional<uint64_t> ResidentMemory::peak_bytes() const {
  std::array<char, 4096> text{};
  const ssize_t length = status_.read_at(0, std::span(text).first(text.size() - 1));
  const char* const line = length > 0 ? std::strstr(text.data(), "VmHWM:") : nullptr;
  return line != nullptr
             ? std::optional(std::strtoull(line + std::strlen("VmHWM:"), nullptr, 10) << 10)
             : std::nullopt;
}

uint64_t ResidentMemory::bytes() const {
  std::array<char, 128> text{};
  const ssize_t length = statm_.read_at(0, text);
  const char* const end = text.data() + std::max<ssize_t>(length, 0);
  const char* const space = std::find(text.cbegin(), end, ' ');
  uint64_t pages = 0;
  if (space != end) std::from_chars(space + 1, end, pages);
  return pages * page_bytes_;
}

}  // namespace heapbuddy
