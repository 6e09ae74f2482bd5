#pragma once

namespace heapbuddy {

// The handle with which dlsym() finds the functions of the Mono that runs in this process, whatever
// its file is called, and even if the host has opened it privately. That is the one whose code
// holds `caller`, or else one that has started, or else the first. It loads nothing, and makes no
// symbol global. Without any, it is RTLD_DEFAULT.
void* find_runtime(const void* caller);

}  // namespace heapbuddy
