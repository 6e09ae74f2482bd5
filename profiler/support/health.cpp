#include "profiler/support/health.h"

#include <unistd.h>

#include <algorithm>
#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

void say(std::string_view text) {
  std::string line = "heap-buddy: " + std::string(text);
  std::replace_if(
      line.begin(), line.end(), [](unsigned char byte) { return byte < ' ' || byte == 0x7f; }, '?');
  write_all(STDERR_FILENO, bytes_of(line + "\n"));
}

}  // namespace heapbuddy
