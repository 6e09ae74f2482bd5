#include "profiler/mono/sgen/sgen_collector.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/sgen/heap_walk.h"
#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

// The first minors that are read in each way are checked against a walk of the heap, so that a Mono
// that differs is noticed before a wrong number is written.
constexpr uint64_t kCheckedMinors = 2;

// A walk may also find one object for each thread that is in its first allocation, and so not
// counted yet.
constexpr uint64_t kUncountedThreads = 64;

// Mono takes about 5 ns to report a root, and a move costs about four times that. This many roots
// add a third to the shortest of minors.
constexpr uint64_t kFewRoots = 10'000;
constexpr uint64_t kRootsPerMove = 4;

}  // namespace

bool SgenCollector::is_in_nursery(uint64_t address) const {
  return mono.gc_get_generation(reinterpret_cast<MonoObject*>(address)) == 0;  // by address alone
}

// `bookkeeping_bytes_` may include empty blocks that have since been unmapped, so the size of the
// latest resize is a lower bound.
uint64_t SgenCollector::size_bytes() const {
  const uint64_t total = total_bytes();
  return std::max(excess(total, bookkeeping_bytes_),
                  std::min(excess(total, kCardTableBytes), resized_bytes_.load()));
}

// Mono exports no count of a thread's bytes, but since version 6 its class library has a call for
// it.
void SgenCollector::on_runtime_initialized() {
  phases_.find_counters();
  if (!parts_->settings.sampling.is_by_time() || mono.lookup_internal_call == nullptr ||
      !has_feature(Feature::kDumps)) {
    return;
  }
  MonoClass* const type = mono.class_from_name(mono.get_corlib(), "System", "GC");
  if (type == nullptr) return;
  if (MonoMethod* method =
          mono.class_get_method_from_name(type, "GetAllocatedBytesForCurrentThread", 0)) {
    count_own_bytes_ = reinterpret_cast<uint64_t (*)()>(mono.lookup_internal_call(method));
  }
}

std::optional<uint64_t> SgenCollector::own_allocated_bytes() const {
  const auto count = count_own_bytes_.load();
  return count != nullptr ? std::optional(count()) : std::nullopt;
}

void SgenCollector::on_domain_unloaded() {
  --unloading_domains_;
  Collector::on_domain_unloaded();
}

void SgenCollector::subscribe() {
  running_ = this;
  survivors_.emplace(parts_->accounting.tracker);
  reasons_.emplace(parts_->runtime_log, [this](const Reason& reason) { post_reason(reason); });
  mono.profiler_set_gc_event_callback(
      shared_handle(),
      [](MonoProfiler*, MonoProfilerGCEvent event, uint32_t generation, mono_bool is_serial) {
        running_->on_event(event, generation, is_serial != 0);
      });
  mono.profiler_set_gc_resize_callback(
      shared_handle(), [](MonoProfiler*, uintptr_t bytes) { running_->on_resize(bytes); });
  listen_to(false);
}

// Subscribes to Mono's moves or to its roots, and to neither once recording has stopped.
void SgenCollector::listen_to(bool moves) {
  const bool is_recording = parts_->health.is_recording();
  const MonoProfilerGCRootsCallback roots_callback =
      [](MonoProfiler*, uint64_t count, const mono_byte* const* slots, MonoObject* const* objects) {
        running_->on_roots({slots, count}, {objects, count});
      };
  const MonoProfilerGCMovesCallback moves_callback = [](MonoProfiler*, MonoObject* const* pairs,
                                                        uint64_t count) {
    running_->on_moves({pairs, count});
  };
  mono.profiler_set_gc_roots_callback(shared_handle(),
                                      is_recording && !moves ? roots_callback : nullptr);
  mono.profiler_set_gc_moves_callback(shared_handle(),
                                      is_recording && moves ? moves_callback : nullptr);
}

void SgenCollector::on_event(MonoProfilerGCEvent event, uint32_t generation, bool is_serial) {
  const WorldStopped stopped = world_stopped();
  PauseAccounting& pauses = parts_->pauses;
  switch (event) {
    case MONO_GC_EVENT_PRE_STOP_WORLD_LOCKED:
      pauses.begin_pause();
      offer_pause();
      on_stopping();
      break;
    case MONO_GC_EVENT_POST_STOP_WORLD:
      pauses.on_stopped(stopped);
      if (pauses.is_open()) reasons_->on_pause_started();
      has_collected_ = false;
      expect_collection(stopped);
      break;
    case MONO_GC_EVENT_START:
      // On START and END, SGen's flag means the opposite of its name.
      if (pauses.is_open()) on_start(stopped, generation, is_serial);
      break;
    case MONO_GC_EVENT_END:
      if (pauses.is_open()) on_end(stopped, generation > 0);
      break;
    case MONO_GC_EVENT_PRE_START_WORLD: before_restart(stopped); break;
    case MONO_GC_EVENT_POST_START_WORLD: after_restart(); break;
    default: break;
  }
}

// Roots that come with no START belong to the end of a concurrent major.
void SgenCollector::expect_collection(const WorldStopped& stopped) {
  stage_ = Stage::kConcurrentFinish;
  roots_clock_ns_.reset();
  phases_.restart(stopped);
}

void SgenCollector::on_start(const WorldStopped& stopped, uint32_t generation, bool is_concurrent) {
  stage_ = generation == 0 ? Stage::kMinor
           : is_concurrent ? Stage::kConcurrentStart
                           : Stage::kMajor;
  if (stage_ == Stage::kConcurrentStart) {
    is_marking_concurrently_ = true;
    parts_->pauses.begin_marking(stopped);
    reasons_->on_concurrent_start();
  } else if (stage_ == Stage::kMinor && !has_collected_ && !is_pause_observed() &&
             are_moves_safe_ == true &&
             latest_roots_ > kFewRoots + kRootsPerMove * latest_survivors_) {
    moves_.emplace();
    listen_to(true);
  }
}

// Mono lists its roots only because the module subscribes, so the whole listing counts as the
// profiler's time.
void SgenCollector::on_roots(std::span<const uint8_t* const> slots,
                             std::span<MonoObject* const> objects) {
  if (!parts_->pauses.is_open() || stage_ == Stage::kConcurrentStart) return;
  const WorldStopped stopped = world_stopped();
  if (!roots_clock_ns_) {
    roots_clock_ns_ = monotonic_ns();
    latest_roots_ = 0;
    const bool is_major = stage_ != Stage::kMinor;
    if (is_major) survivors_->read_marks(stopped, parts_->settings.unwinding == Unwinding::kVerify);
    if (is_pause_observed()) roots_.start(is_major, stage_ == Stage::kConcurrentFinish);
    const size_t old_objects = parts_->accounting.tracker.old().size();
    promoted_bytes_ = survivors_->read_headers(stopped);
    if (!is_major) latest_survivors_ = parts_->accounting.tracker.old().size() - old_objects;
  }
  latest_roots_ += slots.size();
  if (is_pause_observed()) roots_.add(slots, objects);
  const uint64_t now_ns = monotonic_ns();
  parts_->pauses.charge_to_profiler_ns(now_ns - *std::exchange(roots_clock_ns_, now_ns));
}

void SgenCollector::on_moves(std::span<MonoObject* const> pairs) {
  if (!moves_) return;
  parts_->pauses.charge_to_profiler([&] {
    for (size_t index = 0; index + 1 < pairs.size(); index += 2) {
      moves_->add(reinterpret_cast<uintptr_t>(pairs[index]),
                  reinterpret_cast<uintptr_t>(pairs[index + 1]));
    }
  });
}

void SgenCollector::on_end(const WorldStopped& stopped, bool is_major) {
  if ((!moves_ && !roots_clock_ns_) || is_major == (stage_ == Stage::kMinor)) {
    return parts_->health.stop("this Mono's collection events are not in the expected order");
  }
  Collection reported;
  reported.kind = is_major ? CollectionKind::kMajor : CollectionKind::kMinor;
  reported.concurrent = stage_ == Stage::kConcurrentFinish;
  phases_.fill(stopped, reported);
  if (is_major) is_marking_concurrently_ = false;
  if (moves_) {
    (is_major ? unsettled_major_ : unsettled_minor_) = {reported, monotonic_ns()};
  } else {
    parts_->pauses.charge_to_profiler([&] { settle_by_headers(stopped, reported); });
    end_collection(stopped, reported);
  }
  has_collected_ = true;
  expect_collection(stopped);
}

void SgenCollector::settle_by_headers(const WorldStopped& stopped, Collection& reported) {
  const Accounting& accounting = parts_->accounting;
  reported.promoted_bytes = promoted_bytes_;
  if (reported.kind == CollectionKind::kMinor) {
    if (accounting.accountants.epoch() >= kCheckedMinors || is_marking_concurrently_) return;
    return apply_walk(stopped, walk_heap(stopped), WalkOccasion::kMinor);
  }
  if (survivors_->marks().is_trusted()) return;
  apply_walk(stopped, walk_heap(stopped), WalkOccasion::kMajor);
}

// A minor that overflows is followed by a major, and then only a whole walk can tell what is left.
void SgenCollector::settle_by_moves(const WorldStopped& stopped) {
  PauseAccounting& pauses = parts_->pauses;
  const bool had_major = unsettled_major_.has_value();
  AddressSet seen;
  pauses.charge_to_profiler([&] {
    const bool is_checked =
        !had_major && !is_marking_concurrently_ && minors_by_moves_ < kCheckedMinors;
    seen = had_major || is_checked ? walk_heap(stopped) : walk_nursery(stopped);
    moves_->build_index();
    if (moves_->failed() || seen.failed()) return parts_->health.stop_for_memory();
    latest_survivors_ = moves_->size();
    unsettled_minor_->reported.promoted_bytes =
        survivors_->apply_moves(stopped, *moves_, seen, had_major);
    if (!is_checked) return;
    ++minors_by_moves_;
    apply_walk(stopped, std::exchange(seen, {}), WalkOccasion::kMinor);
  });
  end_collection(stopped, unsettled_minor_->reported,
                 had_major ? std::optional(unsettled_minor_->end_ns) : std::nullopt);
  if (!had_major || !pauses.is_open()) return;
  pauses.charge_to_profiler(
      [&] { apply_walk(stopped, std::move(seen), WalkOccasion::kMajorWithoutMarks); });
  end_collection(stopped, unsettled_major_->reported);
}

void SgenCollector::apply_walk(const WorldStopped& stopped, AddressSet seen,
                               WalkOccasion occasion) {
  const uint64_t max_untracked = parts_->settings.sampling
                                     ? kAnyNumberUntracked
                                     : parts_->accounting.thread_count() + kUncountedThreads;
  if (const char* fault = survivors_->apply_walk(stopped, seen, occasion, max_untracked)) {
    parts_->health.stop(fault);
  }
}

void SgenCollector::on_resize(uint64_t heap_bytes) {
  resized_bytes_ = heap_bytes;
  bookkeeping_bytes_ = std::max(kCardTableBytes, excess(total_bytes(), heap_bytes));
  if (parts_->pauses.is_open()) parts_->pauses.on_resize(heap_bytes);
}

void SgenCollector::before_restart(const WorldStopped& stopped) {
  PauseAccounting& pauses = parts_->pauses;
  if (pauses.is_open() && unsettled_minor_) settle_by_moves(stopped);
  if (pauses.is_open() && unloading_domains_ > 0) {
    pauses.charge_to_profiler(
        [&] { apply_walk(stopped, walk_heap(stopped), WalkOccasion::kDomainUnload); });
  }
  if (pauses.is_open() && roots_.has_collection()) {
    show_heap(stopped, roots_, parts_->accounting.accountants.epoch() - 1);
  }
  roots_.clear();
  if (moves_ || !pauses.is_open()) listen_to(false);
  moves_.reset();
  unsettled_minor_.reset();
  unsettled_major_.reset();
  pauses.on_restarting();
}

void SgenCollector::after_restart() {
  on_restarted();
  reasons_->on_pause_ended(end_pause());
  parts_->health.if_recording([&] {
    // Workers queue their moves without a lock, which crashes Mono if there are two.
    if (!are_moves_safe_ && latest_roots_ > kFewRoots) {
      are_moves_safe_ = count_threads_named("SGen worker").value_or(SIZE_MAX) <= 1;
    }
    if (survivors_->marks().take_new_failure()) {
      parts_->log_queue.warn(
          "this Mono's mark bits are not as expected; walking the heap after each major collection "
          "instead, which is exact but slower");
    }
  });
}

}  // namespace heapbuddy
