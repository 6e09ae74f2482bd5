#include "libheapbuddy/base/process_age.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>
#include <cstring>
#include <ctime>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

std::chrono::microseconds age_of_process(const std::string& folder) {
  const File file(open((folder + "/stat").c_str(), O_RDONLY | O_CLOEXEC));
  std::array<char, 1024> line{};
  timespec now{};
  if (read(file.descriptor(), line.data(), line.size() - 1) <= 0 ||
      clock_gettime(CLOCK_BOOTTIME, &now) != 0) {
    return {};
  }
  // The start, in ticks since the boot, is the twentieth field after the name.
  const char* field = std::strrchr(line.data(), ')');
  for (int count = 0; count < 20 && field != nullptr; ++count) field = std::strchr(field + 1, ' ');
  if (field == nullptr) return {};
  constexpr int64_t kSecond = 1'000'000;
  const int64_t start_us = std::strtoll(field, nullptr, 10) * kSecond / sysconf(_SC_CLK_TCK);
  return std::chrono::microseconds(
      std::max<int64_t>(now.tv_sec * kSecond + now.tv_nsec / 1000 - start_us, 0));
}

}  // namespace heapbuddy
