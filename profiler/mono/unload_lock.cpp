#include "profiler/mono/unload_lock.h"

#include <unistd.h>

#include <memory>
#include <utility>

#include "libheapbuddy/base/error.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

// After attaching to a running process, an unload may end whose beginning was not seen.
constinit thread_local int own_unloads = 0;

}  // namespace

void UnloadLock::start(std::function<void(MonoDomain*)> on_unloaded) {
  pid_ = getpid();
  on_unloaded_ = std::move(on_unloaded);
}

// The root domain goes last, when dumps are over and threads can no longer change state.
bool UnloadLock::ignores(MonoDomain* domain) const {
  return !on_unloaded_ || is_forked_from(pid_) || domain == mono.get_root_domain();
}

void UnloadLock::begin_unload(MonoDomain* domain) {
  if (ignores(domain)) return;
  const GcSafeRegion may_block;
  std::unique_lock locked(lock_);
  ++waiting_unloads_;
  changed_.wait(locked, [this] { return !is_locked_; });
  --waiting_unloads_;
  ++unloads_;
  ++own_unloads;
  changed_.notify_all();
}

void UnloadLock::end_unload(MonoDomain* domain) {
  if (ignores(domain) || own_unloads == 0) return;
  on_unloaded_(domain);
  const std::lock_guard locked(lock_);
  --own_unloads;
  --unloads_;
  changed_.notify_all();
}

bool UnloadLock::hold_off(const std::function<bool()>& work) {
  const std::unique_ptr<UnloadLock, void (*)(UnloadLock*)> unlocked(this, [](UnloadLock* self) {
    const std::lock_guard locked(self->lock_);
    self->is_locked_ = false;
    self->changed_.notify_all();
  });
  {
    std::unique_lock locked(lock_);
    // Unloads that waited for the previous dump go first, or frequent dumps would starve them.
    changed_.wait_for(locked, kTimeout, [this] { return waiting_unloads_ == 0; });
    is_locked_ = true;
    if (!changed_.wait_for(locked, kTimeout, [this] { return unloads_ == 0; })) {
      throw Error(kTimeoutCause);
    }
  }
  return work();
}

}  // namespace heapbuddy
