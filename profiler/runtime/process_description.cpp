#include "profiler/runtime/process_description.h"

#include <fcntl.h>
#include <mono/jit/jit.h>
#include <unistd.h>

#include <algorithm>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/log/encoding.h"
#include "profiler/runtime/collector.h"

namespace heapbuddy {
namespace {

std::string command_line() {
  const File file(open("/proc/self/cmdline", O_RDONLY | O_CLOEXEC));
  std::string words(kMostStringBytes, '\0');
  words.resize(std::max<ssize_t>(read(file.descriptor(), words.data(), words.size()), 1) - 1);
  std::replace(words.begin(), words.end(), '\0', ' ');
  return words;
}

std::string runtime_version() {
  char* const description = mono_get_runtime_build_info();
  const std::string_view words = description;
  std::string version = "Mono " + std::string(words.substr(0, words.find(' ')));
  mono_free(description);
  return version;
}

}  // namespace

Process describe_process(const Settings& settings, const RunClock& clock) {
  return {.pid = static_cast<uint64_t>(getpid()),
          .start_unix_us = clock.start_unix_us(),
          .command_line = command_line(),
          .runtime_version = runtime_version(),
          .collector = uses_boehm() ? "boehm" : "sgen",
          .options = settings.keys,
          .sample_bytes = settings.sample_bytes,
          .depth = settings.depth,
          .traced = settings.traced};
}

}  // namespace heapbuddy
