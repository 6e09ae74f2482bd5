#pragma once

#include <string>

namespace heapbuddy {

// Output::ReplacementChecks that keep a report from overwriting a recording, which could not be
// made again.

void refuse_to_replace_recording(const std::string& path);

// The same, but a finished version 6 log and a type table may be replaced: an export remakes them.
void refuse_to_replace_all_but_version6(const std::string& path);

}  // namespace heapbuddy
