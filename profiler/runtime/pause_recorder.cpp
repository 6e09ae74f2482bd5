#include "profiler/runtime/pause_recorder.h"

#include <mono/metadata/mono-gc.h>

#include "libheapbuddy/base/quantities.h"
#include "profiler/runtime/collector.h"

namespace heapbuddy {
namespace {

// These first collections are checked against a walk of the heap, so that a Mono with other header
// bits is noticed before a wrong number is written.
constexpr uint64_t kCheckedMinors = 2;

// For threads that are in their first allocation, and so not counted yet.
constexpr uint64_t kUncountedThreads = 64;

// Not the default model: that may call malloc at a thread's first use, which here is in a pause.
[[gnu::tls_model("initial-exec")]] constinit thread_local const char* own_reason = nullptr;
[[gnu::tls_model("initial-exec")]] constinit thread_local HeapObserver* own_observer = nullptr;

[[gnu::tls_model("initial-exec")]] constinit thread_local bool has_stopped_world = false;

struct Walk {
  const WorldStopped& stopped;
  HeapObserver* observer;
  AddressSet seen;
};

int visit_object(MonoObject* object, MonoClass* type, uintptr_t size, uintptr_t count,
                 MonoObject** references, uintptr_t* offsets, void* data) {
  Walk& walk = *static_cast<Walk*>(data);
  if (size != 0) walk.seen.insert(reinterpret_cast<uintptr_t>(object));
  if (walk.observer != nullptr) {
    walk.observer->on_object(walk.stopped, object, type, size == 0, {references, count},
                             {offsets, count});
  }
  return 0;
}

}  // namespace

PauseRecorder::PauseRecorder(const Settings& settings, const RunClock& clock, Health& health,
                             Outbox& outbox, Books& books)
    : settings_(settings),
      clock_(clock),
      health_(health),
      outbox_(outbox),
      books_(books),
      is_boehm_(uses_boehm()),
      reasons_(health, outbox) {}

bool PauseRecorder::is_inside_pause() { return has_stopped_world; }

void PauseRecorder::label_own_collections(const char* reason, HeapObserver* observer) {
  own_reason = reason;
  own_observer = observer;
}

template <class Work>
void PauseRecorder::charge_to_profiler(const Work& work) {
  const uint64_t start_ns = monotonic_ns();
  work();
  current_.profiler_ns += monotonic_ns() - start_ns;
}

// SGen's collections lie inside its pause. Boehm's pause lies inside its collection, but every
// thread that allocates waits for the whole of that, so the whole counts as the pause.
void PauseRecorder::on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_serial) {
  const WorldStopped stopped;
  switch (event) {
    case MONO_GC_EVENT_PRE_STOP_WORLD_LOCKED:
      has_stopped_world = true;
      if (!is_boehm_) begin_pause();
      wait_start_ns_ = monotonic_ns();
      break;
    case MONO_GC_EVENT_POST_STOP_WORLD: on_world_stopped(); break;
    case MONO_GC_EVENT_START:
      // On START and END, SGen's flag means the opposite of its name.
      is_boehm_ ? begin_pause() : on_start(generation, is_serial);
      break;
    case MONO_GC_EVENT_END:
      if (holds_books_ && health_.is_recording()) on_end(stopped, generation);
      if (is_boehm_) end_pause();
      break;
    case MONO_GC_EVENT_PRE_START_WORLD:
      if (holds_books_ && health_.is_recording() && !is_boehm_ && unloading_domains_ > 0) {
        take_census(stopped, CensusOccasion::kDomainUnload, nullptr);
      }
      wait_start_ns_ = monotonic_ns();
      break;
    case MONO_GC_EVENT_POST_START_WORLD:
      has_stopped_world = false;
      restart_ns_ = monotonic_ns() - wait_start_ns_;
      if (!is_boehm_) end_pause();
      break;
    default: break;
  }
}

void PauseRecorder::begin_pause() {
  share_start_ns_ = monotonic_ns();
  restart_ns_.reset();
  current_ = {};
}

// The lock is taken only now. Holding it while waiting for threads to stop would keep the writer
// from finishing the log for a thread that is waiting for it in exit().
void PauseRecorder::on_world_stopped() {
  if (!health_.is_recording() || holds_books_) return;
  const WorldStopped stopped;
  current_.phases_ns[kSuspend] = monotonic_ns() - wait_start_ns_;
  charge_to_profiler([&] {
    books_.lock.lock();
    holds_books_ = true;
    reasons_.on_pause_started();
    books_.take_allocations();
    books_.ledger.set_event_time(clock_.now_us());
    expect_collection(stopped);
  });
}

// Roots that come with no START belong to the end of a concurrent major.
void PauseRecorder::expect_collection(const WorldStopped& stopped) {
  stage_ = Stage::kConcurrentFinish;
  has_read_headers_ = false;
  before_ = books_.usage();
  phases_.restart(stopped);
}

void PauseRecorder::on_start(uint32_t generation, bool is_concurrent) {
  stage_ = generation == 0 ? Stage::kMinor
           : is_concurrent ? Stage::kConcurrentStart
                           : Stage::kMajor;
  if (stage_ != Stage::kConcurrentStart) return;
  is_marking_concurrently_ = true;
  reasons_.on_concurrent_start();
}

HeapObserver* PauseRecorder::observer() const {
  return stage_ == Stage::kMajor ? own_observer : nullptr;
}

void PauseRecorder::on_roots(std::span<const uint8_t* const> slots,
                             std::span<MonoObject* const> objects) {
  if (!holds_books_ || stage_ == Stage::kConcurrentStart || !health_.is_recording()) return;
  const WorldStopped stopped;
  if (!std::exchange(has_read_headers_, true)) {
    charge_to_profiler([&] {
      const bool will_be_walked =
          observer() != nullptr || settings_.unwinding == Unwinding::kVerify;
      if (stage_ != Stage::kMinor) books_.tracker.read_old(stopped, will_be_walked);
      current_.promoted_bytes = books_.tracker.read_young(stopped);
    });
  }
  if (observer() != nullptr) {
    charge_to_profiler([&] { observer()->on_roots(stopped, slots, objects); });
  }
}

void PauseRecorder::on_end(const WorldStopped& stopped, uint32_t generation) {
  queue_finished(finished_ns_);
  const bool is_major = is_boehm_ || generation > 0;
  charge_to_profiler([&] {
    if (is_boehm_) {
      books_.tracker.bury_all_but(stopped, is_marked_by_boehm);
    } else {
      settle_sgen(stopped, is_major);
    }
    if (books_.failed()) health_.stop_for_memory();
    if (health_.is_recording()) close_collection(stopped, is_major);
  });
  if (!health_.is_recording()) return;
  const bool is_own = is_major && !current_.concurrent;
  reasons_.on_collected(current_, is_own ? own_reason : nullptr);
  finished_ = std::exchange(current_, {});
  finished_ns_ = monotonic_ns();
  expect_collection(stopped);
}

void PauseRecorder::settle_sgen(const WorldStopped& stopped, bool is_major) {
  if (!has_read_headers_ || is_major == (stage_ == Stage::kMinor)) {
    health_.stop("this Mono's collection events are not in the expected order");
  } else if (is_major) {
    current_.concurrent = stage_ == Stage::kConcurrentFinish;
    is_marking_concurrently_ = false;
    if (!books_.tracker.marks().is_trusted()) {
      take_census(stopped, CensusOccasion::kMajor, observer());
    }
  } else if (books_.ledger.epoch() < kCheckedMinors && !is_marking_concurrently_) {
    take_census(stopped, CensusOccasion::kMinor, nullptr);
  }
}

void PauseRecorder::take_census(const WorldStopped& stopped, CensusOccasion occasion,
                                HeapObserver* observer) {
  Walk walk{stopped, observer, {}};
  if (observer != nullptr) observer->on_walk_started(stopped, books_.ledger.epoch());
  mono_gc_walk_heap(0, visit_object, &walk);
  const uint64_t most_untracked =
      settings_.sample_bytes != 0 ? kAnyNumberUntracked : books_.thread_count() + kUncountedThreads;
  if (const char* fault =
          settle_census(stopped, books_.tracker, walk.seen, occasion, most_untracked)) {
    health_.stop(fault);
  } else if (observer != nullptr) {
    observer->on_tracked(stopped, books_.tracker.young());
    observer->on_tracked(stopped, books_.tracker.old());
    observer->on_walk_finished(stopped, books_.usage());
  }
}

void PauseRecorder::close_collection(const WorldStopped& stopped, bool is_major) {
  current_.number = books_.ledger.epoch();
  current_.kind = is_major ? CollectionKind::kMajor : CollectionKind::kMinor;
  current_.deferred = !books_.ledger.close_epoch();
  current_.after = books_.usage();
  current_.freed_objects = before_.live_objects - current_.after.live_objects;
  // A string's size may have been corrected on the way.
  current_.freed_bytes =
      before_.live_bytes - current_.after.live_bytes +
      (settings_.sample_bytes == 0 ? current_.after.allocated_bytes - before_.allocated_bytes : 0);
  for (const uint64_t heap_bytes : {before_.heap_bytes, current_.after.heap_bytes}) {
    current_.heap_gained_bytes += excess(heap_bytes, previous_heap_bytes_);
    current_.heap_released_bytes += excess(previous_heap_bytes_, heap_bytes);
    previous_heap_bytes_ = heap_bytes;
  }
  phases_.fill(stopped, current_);
  live_bytes_ = current_.after.live_bytes;
}

void PauseRecorder::queue_finished(uint64_t end_ns) {
  if (!finished_) return;
  finished_->time_us = clock_.us_at(share_start_ns_);
  finished_->pause_ns = end_ns - std::exchange(share_start_ns_, end_ns);
  finished_->after.rss_bytes = books_.rss_bytes();
  books_.ledger.queue(*std::exchange(finished_, std::nullopt));
}

// SGen raises this in the pause. Boehm raises it when it grows, in a collection or not.
void PauseRecorder::on_resize(uint64_t heap_bytes) {
  books_.heap_size.on_resize(heap_bytes);
  if (holds_books_) {
    pending_resize_ = heap_bytes;
  } else if (is_boehm_ && health_.is_recording()) {
    const std::lock_guard locked(books_.lock);
    books_.take_allocations();
    queue_resize(heap_bytes);
    outbox_.wake();
  }
}

void PauseRecorder::queue_resize(uint64_t heap_bytes) {
  const Usage& usage = books_.ledger.usage();
  books_.ledger.queue(Resize{clock_.now_us(), heap_bytes, usage.live_objects, usage.live_bytes});
  ++books_.resizes;
}

void PauseRecorder::end_pause() {
  if (!holds_books_) return;
  if (finished_) {
    finished_->phases_ns[kRestart] = restart_ns_;
    finished_->after.heap_bytes = books_.heap_size.bytes();
  }
  queue_finished(monotonic_ns());
  if (pending_resize_) queue_resize(*std::exchange(pending_resize_, std::nullopt));
  const bool have_marks_failed = books_.tracker.marks().take_news();
  holds_books_ = false;
  books_.lock.unlock();
  health_.guard([&] {
    reasons_.on_pause_ended();
    if (have_marks_failed) {
      outbox_.warn(
          "this Mono's mark bits are not as expected; walking the heap after each major collection "
          "instead, which is exact but slower");
    }
  });
  outbox_.wake();
}

}  // namespace heapbuddy
