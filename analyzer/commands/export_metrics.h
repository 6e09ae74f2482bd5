#pragma once

#include "analyzer/cli/invocation.h"

namespace heapbuddy {

// `export --format prometheus`. With --interval it returns only by an Error.
void export_prometheus(const Invocation& invocation);

}  // namespace heapbuddy
