#pragma once

#include <functional>

namespace heapbuddy {

// For a thread that Mono does not know: runs `work` on one that it does, and waits for it. False if
// Mono is shutting down and admits no more threads.
bool run_on_attached_thread(const std::function<void()>& work);

}  // namespace heapbuddy
