#include "tests/fuzz/harness.h"

// Files of Mono's log profiler. They have no checksums to repair.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  heapbuddy::fuzz::save_input({data, size});
  heapbuddy::fuzz::run_log_commands();
  return 0;
}
