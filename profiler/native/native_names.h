#pragma once

#include <span>
#include <string>
#include <unordered_map>
#include <vector>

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

  ContextTable& contexts_;
  const ResourceRecorder::Runtime runtime_;
  std::unordered_map<uintptr_t, Code> known_;
};

}  // namespace heapbuddy
