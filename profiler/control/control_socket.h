#pragma once

#include <functional>
#include <string>

#include "libheapbuddy/format/records.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

// The module's end of `heap-buddy snapshot`, `mark` and `attach`.
class ControlSocket {
 public:
  // Each throws an Error.
  struct Handlers {
    std::function<std::string()> take_dump;  // returns its path
    std::function<void(std::string_view name)> mark;
    // Only in a process that is not being recorded.
    std::function<void(const File& file, uint64_t max_content_bytes)> dump_into = {};
  };

  // Throws an Error.
  explicit ControlSocket(const Process& process);

  int descriptor() const { return socket_.descriptor(); }

  // Answers one request, if one is waiting.
  void serve(const Handlers& handlers);

 private:
  void answer_one(const Handlers& handlers);

  const Process& process_;
  HeldFile socket_;
  SpareDescriptor spare_;
};

}  // namespace heapbuddy
