#pragma once

#include <string>

namespace heapbuddy {

// What `run` is about to start.
struct Launch {
  std::string program;
  std::string log;  // with %p and %t still in it
  std::string module_folder;
  bool is_mono = false;
  bool is_preloaded = false;
};

// Mono is silent about a profiler that it does not load, and `run` cannot speak once it has become
// the program. So this leaves a process behind, which is no child of the program. It ends as soon
// as the module is loaded, and otherwise says why nothing is recorded. Call it just before the
// exec.
void start_watcher(const Launch& launch);

}  // namespace heapbuddy
