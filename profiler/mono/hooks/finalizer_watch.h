#pragma once

// Whether Mono's finalizer thread has work left, for Heap.AssertCollected.
// GC.WaitForPendingFinalizers would not serve: it has no time limit, and under Boehm it does not
// wait for a finalizer that has already begun.
namespace heapbuddy {

// Before Mono starts.
void watch_finalizers();

// On any thread.
bool are_finalizers_busy();

}  // namespace heapbuddy
