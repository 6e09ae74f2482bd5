#pragma once

#include "libheapbuddy/model/own_code.h"

namespace heapbuddy {

// What the page counts as the program's code. That is `given`, if --mine named any assemblies.
// Otherwise it is all but the framework's, and also any Microsoft.* or Mono.* assembly that has
// source lines: Mono's own are installed without symbols, so the user built that one.
OwnCode own_assemblies(const Symbols& symbols, const OwnCode& given);

}  // namespace heapbuddy
