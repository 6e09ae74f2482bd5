#pragma once

#include <string>
#include <string_view>

#include "analyzer/cli/invocation.h"

namespace heapbuddy {

constexpr Option kTimeoutOption = {"timeout", "TIME",
                                   "give up waiting after this long (default 5min)"};

struct ControlRequest {
  std::string_view word;  // of the control protocol
  std::string argument;
  const char* outcome;  // for messages: "dump"
};

struct ControlReply {
  pid_t pid = 0;
  std::string text;
};

// Sends a request to the process that `operand` names by its pid or its log, and waits. Throws an
// Error.
ControlReply ask_process(const Invocation& invocation, const std::string& operand,
                         const ControlRequest& request);

}  // namespace heapbuddy
