#pragma once

namespace heapbuddy {

// Fills in the table of Mono's functions from the process's global symbols, unless that is done
// already. Returns null, or the name of a required function that is missing.
const char* load_mono_api();

}  // namespace heapbuddy
