#pragma once

#include <chrono>
#include <string>

namespace heapbuddy {

// How long ago the process with that folder in /proc was started; zero if the kernel does not tell.
std::chrono::microseconds age_of_process(const std::string& folder);

}  // namespace heapbuddy
