#include "analyzer/cli/help.h"

#include <fmt/core.h>

#include <algorithm>

namespace heapbuddy {

const char* title_of(Topic topic) {
  switch (topic) {
    case Topic::kRecord: return "Record";
    case Topic::kAllocations: return "What was allocated";
    case Topic::kOverTime: return "What changed over time";
    case Topic::kHolders: return "Who holds the memory";
    case Topic::kShare: return "Watch and share";
  }
  return "";
}

std::string spelling_of(const Option& option) {
  if (option.optional_value != nullptr) {
    return fmt::format("--{}[={}]", option.name, option.optional_value);
  }
  return fmt::format("{}--{}{}{}", option.letter != 0 ? fmt::format("-{}, ", option.letter) : "",
                     option.name, option.value != nullptr ? " " : "",
                     option.value != nullptr ? option.value : "");
}

void write_general_help(Page& page) {
  page.line("heap-buddy: a heap profiler for Mono");
  page.line();
  page.line("Usage: heap-buddy COMMAND [LOG] [OPTION]...");
  page.line("       heap-buddy [LOG] [COMMAND] [WORD]...");
  page.line("       heap-buddy COMMAND --help | --version");
  const Command* previous = nullptr;
  for (const Command& command : all_commands()) {
    if (previous == nullptr || previous->topic != command.topic) {
      page.line();
      page.line(std::string(title_of(command.topic)) + ":");
    }
    page.paragraph(command.summary, fmt::format("  {:<12}", command.name));
    previous = &command;
  }
  page.line();
  page.line("Examples:");
  page.unfitted_line("  mono --profile=heap-buddy:out.log app.exe");
  page.unfitted_line("  heap-buddy run -o out.log -- mono app.exe");
  page.unfitted_line("  heap-buddy leaks out.log");
  page.unfitted_line("  heap-buddy out.log types 50 sorted by average age matching System.Xml");
  page.line();
  page.paragraph(
      "LOG defaults to 'outfile' and COMMAND to summary. The exit status is 0 when done, 1 when a "
      "check fails, and 2 for bad usage or unreadable input.");
}

void write_command_help(Page& page, const Command& command) {
  page.unfitted_line(
      fmt::format("Usage: heap-buddy {} [OPTION]... {}", command.name, command.operands));
  page.line();
  page.paragraph(command.description);
  if (!command.options.empty()) {
    page.line();
    page.line("Options:");
  }
  size_t width = 0;
  for (const Option& option : command.options) width = std::max(width, spelling_of(option).size());
  for (const Option& option : command.options) {
    page.paragraph(option.help, fmt::format("  {:<{}}  ", spelling_of(option), width));
  }
  page.line();
  page.line("Examples:");
  for (const char* example : command.examples) {
    page.unfitted_line(fmt::format("  heap-buddy {}", example));
  }
}

}  // namespace heapbuddy
