#include "profiler/mono/thread_attachment.h"

#include <pthread.h>
#include <sys/mman.h>

#include <atomic>
#include <chrono>
#include <future>
#include <memory>
#include <mutex>
#include <optional>
#include <tuple>

#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/support/background_thread.h"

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

// What a managed thread does. The thread owns it too, as it may be left behind.
struct Errand {
  explicit Errand(const std::function<void()>& work) : task(work) {}

  std::packaged_task<void()> task;
  std::atomic<bool> is_decided = false;  // whichever side sets it decides whether the task runs
};

void* run_errand(void* given) {
  const std::unique_ptr<std::shared_ptr<Errand>> errand(
      static_cast<std::shared_ptr<Errand>*>(given));
  pthread_setname_np(pthread_self(), "heap-buddy work");
  MonoThread* const attached = mono.thread_attach(mono.get_root_domain());
  if (!(*errand)->is_decided.exchange(true)) {
    const GcUnsafeRegion uses_mono;
    (*errand)->task();
  }
  mono.thread_detach(attached);
  return nullptr;
}

// Mono's older Boehm remembers the ids of threads that have ended, and crashes if a thread with
// such an id attaches and allocates. An id is an address at the top of the stack, so these threads
// take turns on a stack whose top lies within a page, as none of glibc's does.
std::optional<pthread_t> start_on_own_stack(const std::shared_ptr<Errand>& errand) {
  static const size_t bytes = own_thread_stack_bytes() - 1024;
  static void* const stack =
      mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_STACK, -1, 0);
  if (stack == MAP_FAILED) return std::nullopt;
  auto share = std::make_unique<std::shared_ptr<Errand>>(errand);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, stack, bytes);
  pthread_t thread{};
  const int error = pthread_create(&thread, &attributes, run_errand, share.get());
  pthread_attr_destroy(&attributes);
  if (error != 0) return std::nullopt;
  std::ignore = share.release();
  return thread;
}

// Mono's public way to attach lasts until the thread ends, and never returns once Mono is shutting
// down. So it gets a thread of its own, which can be left behind.
bool run_on_managed_thread(const std::function<void()>& work) {
  static std::mutex stack_lock;
  const std::lock_guard locked(stack_lock);
  if (mono.runtime_is_shutting_down()) return false;
  const auto errand = std::make_shared<Errand>(work);
  std::future<void> done = errand->task.get_future();
  const std::optional<pthread_t> thread = start_on_own_stack(errand);
  if (!thread) return false;
  while (done.wait_for(kShutdownCheckPeriod) != std::future_status::ready) {
    if (mono.runtime_is_shutting_down() && !errand->is_decided.exchange(true)) {
      pthread_detach(*thread);
      return false;
    }
  }
  pthread_join(*thread, nullptr);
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
