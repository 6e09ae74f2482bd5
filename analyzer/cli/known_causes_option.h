#pragma once

#include "analyzer/cli/invocation.h"
#include "libheapbuddy/analysis/leaks/causes/known_causes.h"

namespace heapbuddy {

constexpr Option kIgnoreOption = {"ignore", "FILE",
                                  "leave out the causes in FILE: an id or a holder on each line"};

// Those of every --ignore. Throws an Error for a file that cannot be read.
KnownCauses known_causes_of(const Invocation& invocation);

}  // namespace heapbuddy
