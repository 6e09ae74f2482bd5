#pragma once

#include "analyzer/outline/outline.h"
#include "analyzer/terminal/page.h"

namespace heapbuddy {

// With a blank line between blocks.
void write_outline(Page& page, const Outline& outline);

}  // namespace heapbuddy
