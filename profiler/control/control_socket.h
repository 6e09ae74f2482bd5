#pragma once

#include <functional>
#include <string>

#include "libheapbuddy/format/records.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

// The module's end of `heap-buddy snapshot`.
class ControlSocket {
 public:
  // Returns the dump's path, or throws an Error.
  using TakeDump = std::function<std::string()>;

  // Throws an Error.
  explicit ControlSocket(const Process& process);

  int descriptor() const { return socket_.descriptor(); }

  // Answers one request, if one is waiting.
  void serve(const TakeDump& take_dump);

 private:
  void answer_one(const TakeDump& take_dump);

  const Process& process_;
  HeldFile socket_;
  SpareDescriptor spare_;
};

}  // namespace heapbuddy
