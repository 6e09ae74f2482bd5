#pragma once

#include <string>
#include <string_view>
#include <vector>

// A command is declared once, in its own file. Parsing, --help, the man page and shell completion
// all come from that declaration.
namespace heapbuddy {

constexpr int kExitDone = 0;
constexpr int kExitCheckFailed = 1;
constexpr int kExitBadInput = 2;

struct Option {
  const char* name;
  const char* value;  // what --help calls its value; null for a switch
  const char* help;
  char letter = 0;
  // A switch that also takes a value, but only after "=". This is what --help calls that.
  const char* optional_value = nullptr;
};

using Options = std::vector<Option>;
Options operator+(Options first, const Options& second);

// The sections of --help, in order.
enum class Topic { kRecord, kAllocations, kOverTime, kHolders, kShare };

class Invocation;

struct Command {
  const char* name;
  Topic topic;
  const char* summary;      // one short line
  const char* operands;     // such as "[LOG]"
  const char* description;  // a paragraph
  Options options;
  std::vector<const char*> examples;  // each without the leading "heap-buddy "
  int (*run)(const Invocation& invocation);
  size_t max_operands = 1;
  bool runs_a_program = false;  // options end at the first operand
};

// Defining one of these, at namespace scope, adds the command to the analyzer.
struct CommandRegistration {
  explicit CommandRegistration(Command command);
};

// By topic, then name.
const std::vector<Command>& all_commands();
const Command* find_command(std::string_view name);

}  // namespace heapbuddy
