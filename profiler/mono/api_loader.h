#pragma once

#include "libheapbuddy/process/runtime_support.h"
#include "profiler/mono/api.h"

namespace heapbuddy {

// Fills in the table of Mono's functions from the runtime that find_runtime() gives for `caller`,
// unless that is done already. Returns null, or the name of a required function that is missing.
const char* load_mono_api(const void* caller = nullptr);

// These two are for after a successful load.
const RuntimeSupport& runtime_support();
inline bool has_feature(Feature feature) {
  return runtime_support().why_without(feature) == nullptr;
}

// Mono follows a list of all handles for each allocation, so the module's parts share this one. A
// handle has one callback for each event, and a part that needs another's event must create its
// own.
MonoProfilerHandle shared_handle();

}  // namespace heapbuddy
