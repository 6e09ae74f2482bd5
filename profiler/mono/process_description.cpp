#include "profiler/mono/process_description.h"

#include <unistd.h>

#include <string>
#include <string_view>

#include "profiler/mono/api.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

std::string runtime_version() {
  char* const description = mono.get_runtime_build_info();
  const std::string_view words = description;
  std::string version = "Mono " + std::string(words.substr(0, words.find(' ')));
  mono.free(description);
  return version;
}

}  // namespace

Process describe_process(const Settings& settings, const RunClock& clock, const char* collector) {
  return {.pid = static_cast<uint64_t>(getpid()),
          .start_unix_us = clock.start_unix_us(),
          .command_line = command_line(),
          .runtime_version = runtime_version(),
          .collector = collector,
          .options = settings.keys,
          .sampling = settings.sampling,
          .depth = settings.depth,
          .traced = settings.traced};
}

}  // namespace heapbuddy
