#pragma once

#include <chrono>
#include <string>
#include <string_view>

#include "analyzer/cli/invocation.h"
#include "analyzer/cli/target_process.h"

namespace heapbuddy {

constexpr Option kTimeoutOption = {"timeout", "TIME",
                                   "give up waiting after this long (default 5min)"};

// --timeout, counted from its construction.
class Deadline {
 public:
  static constexpr const char* kUsualAdvice = "a longer --timeout may help";

  explicit Deadline(const Invocation& invocation);

  // Throws an Error if it has passed, or if the process no longer runs.
  void check(const TargetProcess& target, std::string_view advice = kUsualAdvice) const;
  // The same, while it waits until `source` can be read.
  void await(const TargetProcess& target, const File& source,
             std::string_view advice = kUsualAdvice) const;

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::nanoseconds timeout_;
};

// The text of the reply that says that a request is done. Throws an Error for any other.
std::string await_reply(const TargetProcess& target, const File& connection,
                        const Deadline& deadline, const char* outcome);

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
