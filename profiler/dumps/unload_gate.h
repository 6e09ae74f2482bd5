#pragma once

#include <chrono>
#include <condition_variable>
#include <mutex>

namespace heapbuddy {

// Classes are described after a dump's pause, and unloading an AppDomain frees them, so the two
// take turns. Each side may block here, and so must not keep a collection waiting meanwhile.
class UnloadGate {
 public:
  void begin_unload() {
    std::unique_lock locked(lock_);
    ++waiting_unloads_;
    changed_.wait(locked, [this] { return !is_closed_; });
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
  bool close(std::chrono::seconds patience) {
    std::unique_lock locked(lock_);
    // Those that waited for the previous dump go first, or frequent dumps would starve them.
    changed_.wait_for(locked, patience, [this] { return waiting_unloads_ == 0; });
    is_closed_ = true;
    return changed_.wait_for(locked, patience, [this] { return unloads_ == 0; });
  }

  void open() {
    const std::lock_guard locked(lock_);
    is_closed_ = false;
    changed_.notify_all();
  }

 private:
  std::mutex lock_;
  std::condition_variable changed_;
  bool is_closed_ = false;
  int waiting_unloads_ = 0;
  int unloads_ = 0;
};

}  // namespace heapbuddy
