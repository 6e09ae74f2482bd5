#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "analyzer/cli/invocation.h"

namespace heapbuddy {

constexpr Option kDumpOption = {"dump", "N|peak", "read that dump of the log, not its latest"};

// The number that --dump gives; for "peak" it reads the log at `path`.
std::optional<uint64_t> dump_number(const Invocation& invocation, const std::string& path);

// Whether the operands are heap dumps rather than one log. Throws an Error if they are dumps and an
// option for logs was given.
bool names_dumps(const Invocation& invocation);

// The operands of a command that asks about some objects, in either order.
struct Question {
  std::string path;
  std::string type;  // or an id
};

Question question_of(const Invocation& invocation);

}  // namespace heapbuddy
