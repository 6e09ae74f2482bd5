#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace heapbuddy {

// Classes are described after a dump's pause, and unloading an AppDomain frees them, so the two
// take turns. Each side may block here, and so must not keep a collection waiting meanwhile.
class UnloadLock {
 public:
  void begin_unload() {
    std::unique_lock locked(lock_);
    ++waiting_unloads_;
    changed_.wait(locked, [this] { return !is_locked_; });
    --waiting_unloads_;
    ++unloads_;
    changed_.notify_all();
  }

  void end_unload() {
    const std::lock_guard locked(lock_);
    --unloads_;
    changed_.notify_all();
  }

  // False if an unload in progress does not end in time: at exit its thread may be suspended.
  bool try_lock_for(std::chrono::seconds timeout) {
    std::unique_lock locked(lock_);
    // Unloads that waited for the previous dump go first, or frequent dumps would starve them.
    changed_.wait_for(locked, timeout, [this] { return waiting_unloads_ == 0; });
    is_locked_ = true;
    return changed_.wait_for(locked, timeout, [this] { return unloads_ == 0; });
  }

  void unlock() {
    const std::lock_guard locked(lock_);
    is_locked_ = false;
    changed_.notify_all();
  }

 private:
  std::mutex lock_;
  std::condition_variable changed_;
  bool is_locked_ = false;
  int waiting_unloads_ = 0;
  int unloads_ = 0;
};

}  // namespace heapbuddy
