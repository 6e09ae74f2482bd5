#pragma once

#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace heapbuddy {

using Variables = std::vector<std::pair<const char*, std::string>>;

// Runs a command with `settings` added to its environment. Returns its standard output, or nothing
// if it cannot be started.
std::optional<std::string> output_of(std::vector<const char*> command,
                                     const Variables& settings = {});

}  // namespace heapbuddy
