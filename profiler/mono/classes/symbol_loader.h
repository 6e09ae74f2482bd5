#pragma once

#include <mutex>
#include <set>
#include <string>

#include "profiler/mono/api.h"
#include "profiler/output/log_queue.h"

namespace heapbuddy {

// Hands Mono each assembly's symbols before it looks for them itself, and records where there are
// none. Mono gets a copy in memory, which a deploy cannot cut short later either, or an empty file
// in the place of a damaged one.
class SymbolLoader {
 public:
  explicit SymbolLoader(LogQueue& log_queue) : log_queue_(log_queue) {}

  // On the thread that loads the assembly. Not for an image that is only being inspected: Mono
  // would keep it, and later run its stale code.
  void load_for(MonoImage* image, bool are_lines_expected);

 private:
  void note_missing(MonoImage* image, MissingLines::Cause cause, const std::string& path);

  LogQueue& log_queue_;
  std::mutex lock_;
  std::set<std::string> noted_assemblies_;
};

}  // namespace heapbuddy
