#pragma once

#include <string>

#include "analyzer/cli/command.h"
#include "analyzer/terminal/page.h"

namespace heapbuddy {

void write_general_help(Page& page);
void write_command_help(Page& page, const Command& command);

const char* title_of(Topic topic);

// "-o, --output FILE"
std::string spelling_of(const Option& option);

}  // namespace heapbuddy
