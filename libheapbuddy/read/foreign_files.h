#pragma once

#include "libheapbuddy/read/input.h"

// The files of other memory tools, which users may take for something that heap-buddy reads. Each
// function throws an Error that names the format and its tool, or does nothing.
namespace heapbuddy {

void refuse_foreign_contents(Input& input);

// For a file whose contents are of no known kind.
void refuse_foreign_name(const std::string& path);

}  // namespace heapbuddy
