#include "profiler/mono/boehm/boehm_collector.h"

#include <utility>

#include "profiler/mono/api.h"
#include "profiler/mono/api_loader.h"
#include "profiler/mono/boehm/boehm_roots.h"
#include "profiler/mono/boehm/suspension.h"

namespace heapbuddy {
namespace {

constexpr int kReclaimEnd = 4;  // of Boehm's GC_EventType

bool can_follow_incremental_mode() {
  return mono.GC_set_on_collection_event != nullptr && mono.GC_gc_no != nullptr &&
         mono.GC_is_full_gc != nullptr;
}

}  // namespace

// A host program may link a libgc of its own, so Boehm's symbols do not tell.
bool BoehmCollector::is_in_use() { return mono.gc_max_generation() == 0; }

BoehmCollector::BoehmCollector() {
  if (mono.GC_base == nullptr || mono.GC_is_marked == nullptr) {
    throw Error("this Mono does not export GC_base and GC_is_marked, which tell what is alive");
  }
}

// Boehm goes on suspending a thread that has detached from Mono, and waits for ever if it cannot.
void BoehmCollector::allow_lasting_signals(sigset_t& blocked) const {
  sigdelset(&blocked, suspend_signal());
  sigdelset(&blocked, restart_signal());
}

// A partial collection leaves what earlier ones have marked, and so does one that was interrupted.
void BoehmCollector::show_marked_heap() {
  // This saves the callers' registers in this frame, above the roots.
  __builtin_unwind_init();
  BoehmRoots roots(stack_depths_,
                   !was_interrupted_ && (monos_handler_ == nullptr || *mono.GC_is_full_gc != 0));
  show_heap(world_stopped(), roots, parts_->accounting.accountants.epoch());
}

void BoehmCollector::subscribe() {
  running_ = this;
  MonoProfilerHandle handle = shared_handle();
  mono.profiler_set_gc_event_callback(handle, [](MonoProfiler*, MonoProfilerGCEvent event, uint32_t,
                                                 mono_bool) { running_->on_event(event); });
  mono.profiler_set_gc_resize_callback(handle, [](MonoProfiler*, uintptr_t bytes) {
    running_->heap_bytes_ = bytes;
    running_->parts_->pauses.on_resize(bytes);
  });
}

// Mono has installed its handler by now, and it must go on being called. Mono 6.8's older Boehm
// exports the variable instead of a getter.
void BoehmCollector::on_root_domain_loading() {
  has_root_domain_ = true;
  if (!can_follow_incremental_mode()) return;
  monos_handler_ = mono.GC_get_on_collection_event != nullptr ? mono.GC_get_on_collection_event()
                   : mono.GC_notify_event != nullptr          ? *mono.GC_notify_event
                                                              : nullptr;
  if (monos_handler_ == nullptr) return;
  mono.GC_set_on_collection_event([](int event) {
    if (event == kReclaimEnd) running_->on_reclaimed();
    running_->monos_handler_(event);
  });
}

void BoehmCollector::on_event(MonoProfilerGCEvent event) {
  PauseAccounting& pauses = parts_->pauses;
  switch (event) {
    case MONO_GC_EVENT_START:
      is_announced_ = monos_handler_ == nullptr;
      has_begun_ = true;
      pauses.begin_pause();
      break;
    case MONO_GC_EVENT_PRE_STOP_WORLD_LOCKED:
      if (has_root_domain_ && monos_handler_ == nullptr && !is_announced_) {
        parts_->health.stop("this Mono's Boehm collects incrementally, and does not report it");
      }
      if (!std::exchange(has_begun_, true)) pauses.begin_pause();
      if (monos_handler_ != nullptr) number_at_stop_ = *mono.GC_gc_no;
      if (offer_pause()) start_noting_stack_depths();
      on_stopping();
      break;
    case MONO_GC_EVENT_POST_STOP_WORLD:
      if (is_pause_observed()) stack_depths_ = finish_noting_stack_depths();
      pauses.on_stopped(world_stopped());
      break;
    case MONO_GC_EVENT_PRE_START_WORLD:
      if (is_pause_observed() && pauses.is_open() && has_finished_marking()) show_marked_heap();
      pauses.on_restarting();
      break;
    case MONO_GC_EVENT_POST_START_WORLD:
      on_restarted();
      on_marking_stopped();
      break;
    case MONO_GC_EVENT_END:
      if (std::exchange(is_announced_, false)) on_reclaimed();
      has_begun_ = false;
      break;
    default: break;
  }
}

// Boehm counts a collection once its marking is complete.
bool BoehmCollector::has_finished_marking() const {
  return monos_handler_ == nullptr || *mono.GC_gc_no != number_at_stop_;
}

// Marking that ran out of time goes on beside the program, and ends in a later stop.
void BoehmCollector::on_marking_stopped() {
  if (monos_handler_ == nullptr) {
    // Creating the root domain collects before our handler is in place, and before any object is.
    if (!is_announced_) on_reclaimed();
    return;
  }
  is_full_ = *mono.GC_is_full_gc != 0;
  if (has_finished_marking()) return;
  if (is_full_) parts_->pauses.begin_marking(world_stopped());
  was_interrupted_ = true;
  has_begun_ = false;
  end_pause(true);
}

void BoehmCollector::on_reclaimed() {
  const WorldStopped stopped = world_stopped();
  PauseAccounting& pauses = parts_->pauses;
  Collection reported;
  reported.kind = is_full_ ? CollectionKind::kMajor : CollectionKind::kMinor;
  reported.concurrent = std::exchange(was_interrupted_, false) && is_full_;
  if (pauses.is_open()) {
    pauses.charge_to_profiler([&] {
      ObjectTracker& tracker = parts_->accounting.tracker;
      const auto if_marked = [](Survival::Kind kind) {
        return [kind](const TrackedObject& object) {
          return Survival{is_marked(object.address) ? kind : Survival::Kind::kDead};
        };
      };
      if (is_full_) tracker.update_old(stopped, false, if_marked(Survival::Kind::kUnchanged));
      tracker.update_young(stopped, if_marked(Survival::Kind::kPromoted));
    });
    end_collection(stopped, reported);
  }
  has_begun_ = false;
  end_pause();
}

}  // namespace heapbuddy
