#include "profiler/mono/thread_attachment.h"

#include <pthread.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <thread>

#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/gc_regions.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kShutdownCheckPeriod{20};

class Attachment {
 public:
  Attachment() { mono.thread_info_attach(); }
  Attachment(const Attachment&) = delete;
  Attachment& operator=(const Attachment&) = delete;
  ~Attachment() { mono.thread_info_detach(); }
};

// Mono's public way to attach lasts until the thread ends, and never returns once Mono is shutting
// down. So it gets a thread of its own, which can be left behind.
bool run_on_managed_thread(const std::function<void()>& work) {
  if (mono.runtime_is_shutting_down()) return false;
  // Whichever side sets this first decides whether the work runs.
  const auto is_decided = std::make_shared<std::atomic<bool>>(false);
  std::packaged_task<void()> task(work);
  std::future<void> done = task.get_future();
  std::thread thread([is_decided, task = std::move(task)]() mutable {
    pthread_setname_np(pthread_self(), "heap-buddy work");
    MonoThread* const attached = mono.thread_attach(mono.get_root_domain());
    if (!is_decided->exchange(true)) {
      const GcUnsafeRegion uses_mono;
      task();
    }
    mono.thread_detach(attached);
  });
  while (done.wait_for(kShutdownCheckPeriod) != std::future_status::ready) {
    if (mono.runtime_is_shutting_down() && !is_decided->exchange(true)) {
      thread.detach();
      return false;
    }
  }
  thread.join();
  done.get();
  return true;
}

}  // namespace

bool run_on_attached_thread(const std::function<void()>& work) {
  if (!has_feature(Feature::kNativeThreads)) return run_on_managed_thread(work);
  const Attachment attached;
  work();
  return true;
}

}  // namespace heapbuddy
