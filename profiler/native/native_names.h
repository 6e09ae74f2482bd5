#pragma once

#include <span>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "profiler/native/loaded_objects.h"
#include "profiler/native/resource_recorder.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// Names native return addresses by the dynamic linker's symbols. That takes its lock, so a thread
// that a collection waits for must not call it. For one thread at a time.
class NativeNames {
 public:
  struct Named {
    std::vector<FrameId> frames;  // innermost first
    std::string library;          // see SiteStack
  };

  NativeNames(ContextTable& contexts, const ResourceRecorder::Runtime& runtime)
      : contexts_(contexts), runtime_(runtime) {}

  Named name(std::span<const uintptr_t> return_addresses);
  void forget_addresses() { known_.clear(); }

 private:
  struct Code {
    FrameId frame;
    std::string library;
  };

  const Code& code_at(uintptr_t return_address);
  std::string_view export_around(uintptr_t address, const LoadedObject& object, LoadCounts counts);

  ContextTable& contexts_;
  const ResourceRecorder::Runtime runtime_;
  std::unordered_map<uintptr_t, Code> known_;
  // By each object's base, in the order of their addresses. The names lie in the objects.
  std::unordered_map<uintptr_t, std::vector<LoadedObject::Export>> exports_;
  uint64_t unloads_ = 0;  // as of `exports_`
};

}  // namespace heapbuddy
