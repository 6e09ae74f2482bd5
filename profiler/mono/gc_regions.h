#pragma once

#include "profiler/mono/api.h"

namespace heapbuddy {

// While one lives, a collection does not wait for this thread, so the thread may block on a lock
// whose holder collects. It must be attached to Mono, and must not touch managed objects.
class GcSafeRegion {
 public:
  GcSafeRegion() = default;
  GcSafeRegion(const GcSafeRegion&) = delete;
  GcSafeRegion& operator=(const GcSafeRegion&) = delete;
  ~GcSafeRegion() {
    mono.threads_exit_gc_safe_region(safe_cookie_, &marker_);
    mono.threads_exit_gc_unsafe_region(unsafe_cookie_, &marker_);
  }

 private:
  void* marker_ = nullptr;
  // Entering the safe state twice is fatal, and entering the unsafe state twice is not.
  void* unsafe_cookie_ = mono.threads_enter_gc_unsafe_region(&marker_);
  void* safe_cookie_ = mono.threads_enter_gc_safe_region(&marker_);
};

// Undoes a GcSafeRegion for its own lifetime.
class GcUnsafeRegion {
 public:
  GcUnsafeRegion() = default;
  GcUnsafeRegion(const GcUnsafeRegion&) = delete;
  GcUnsafeRegion& operator=(const GcUnsafeRegion&) = delete;
  ~GcUnsafeRegion() { mono.threads_exit_gc_unsafe_region(cookie_, &marker_); }

 private:
  void* marker_ = nullptr;
  void* cookie_ = mono.threads_enter_gc_unsafe_region(&marker_);
};

}  // namespace heapbuddy
