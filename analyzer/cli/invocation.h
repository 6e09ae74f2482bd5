#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "analyzer/cli/command.h"

namespace heapbuddy {

// A command with its parsed arguments. Options are named without their dashes.
class Invocation {
 public:
  // Throws an Error for an unknown option, a missing value or too many operands.
  Invocation(const Command& command, const std::vector<std::string>& arguments);

  const Command& command() const { return *command_; }
  const std::vector<std::string>& operands() const { return operands_; }

  bool has(std::string_view option) const { return !values(option).empty(); }
  std::vector<std::string> values(std::string_view option) const;
  std::optional<std::string> value(std::string_view option) const;  // the last one given

  // Reads an option with parse_size, parse_duration or the like.
  template <class Parse>
  auto parsed(std::string_view option, Parse parse) const {
    using Result = std::optional<decltype(parse(option, option))>;
    const std::optional<std::string> text = value(option);
    return text ? Result(parse("--" + std::string(option), *text)) : Result();
  }
  std::optional<uint64_t> count(std::string_view option, uint64_t min = 0,
                                uint64_t max = UINT64_MAX) const;

  // Throws an Error if both were given.
  void refuse_together(std::string_view option, std::string_view other) const;

 private:
  const Command* command_;
  std::vector<std::string> operands_;
  std::vector<std::pair<std::string_view, std::string>> given_;
};

// Finds the command in the modern order (COMMAND LOG) or the classic one (LOG COMMAND).
Invocation parse_command_line(std::vector<std::string> arguments);

}  // namespace heapbuddy
