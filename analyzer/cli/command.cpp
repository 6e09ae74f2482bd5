#include "analyzer/cli/command.h"

#include <algorithm>

namespace heapbuddy {
namespace {

std::vector<Command>& registered() {
  static std::vector<Command> commands;
  return commands;
}

}  // namespace

Options operator+(Options first, const Options& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

CommandRegistration::CommandRegistration(Command command) {
  const auto rank = [](const Command& one) {
    return std::pair(one.topic, std::string_view(one.name));
  };
  std::vector<Command>& commands = registered();
  const auto place = std::find_if(commands.begin(), commands.end(), [&](const Command& other) {
    return rank(command) < rank(other);
  });
  commands.insert(place, std::move(command));
}

const std::vector<Command>& all_commands() { return registered(); }

const Command* find_command(std::string_view name) {
  for (const Command& command : all_commands()) {
    if (command.name == name) return &command;
  }
  return nullptr;
}

}  // namespace heapbuddy
