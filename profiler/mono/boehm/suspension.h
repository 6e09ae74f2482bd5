#pragma once

#include <cstdint>
#include <span>

namespace heapbuddy {

// The signals with which Boehm stops and restarts the program's threads.
int suspend_signal();
int restart_signal();

// Boehm does not tell how deep each stack is when it stops the world, and below that depth lie
// stale words. So for one stop a handler of ours runs ahead of Boehm's and notes the depth. The
// thread's registers are above it, where the kernel has saved them.
void start_noting_stack_depths();
// Once the world has stopped. Returns the depths as ascending addresses, valid until the next
// start.
std::span<const uintptr_t> finish_noting_stack_depths();

}  // namespace heapbuddy
