#include "profiler/mono/heap/collector.h"

#include <utility>

#include "profiler/mono/object_size.h"
#include "profiler/mono/thread_attachment.h"

namespace heapbuddy {
namespace {

struct CollectingThread {
  const char* reason = nullptr;
  CollectionKind kind = CollectionKind::kMajor;  // of those that have the reason
  bool has_stopped_world = false;
  // For each of its two latest pauses with a collection, the full major that ended it, if one did.
  std::optional<uint64_t> latest_major;
  std::optional<uint64_t> previous_major;
};

// The default TLS model may call malloc at a thread's first use, which here would be in a pause.
[[gnu::tls_model("initial-exec")]] constinit thread_local CollectingThread this_thread;

}  // namespace

void Collector::start(const Parts& parts) {
  parts_.emplace(parts);
  subscribe();
}

// Mono's thread for an unload makes two collections: a major one to find what needs finalizing,
// and another once it has cleared the domain's statics.
void Collector::on_domain_unloaded() { parts_->log_queue.post_unload(this_thread.previous_major); }

void Collector::force_collection(const char* reason, CollectionKind kind) {
  const char* const earlier_reason = std::exchange(this_thread.reason, reason);
  this_thread.kind = kind;
  mono.gc_collect(kind == CollectionKind::kMajor ? mono.gc_max_generation() : 0);
  this_thread.reason = earlier_reason;
  this_thread.kind = CollectionKind::kMajor;
}

void Collector::make_wanted_minor() {
  if (is_minor_wanted_.exchange(false)) force_collection(kCensusReason, CollectionKind::kMinor);
}

bool Collector::run_attached(const std::function<void()>& work) {
  return run_on_attached_thread(work);
}

void Collector::label_own_collections(const char* reason) { this_thread.reason = reason; }

bool Collector::is_inside_pause() { return this_thread.has_stopped_world; }

bool Collector::offer_pause() {
  return is_pause_observed_ = observer_ != nullptr && observer_->wants_heap(this_thread.reason);
}

void Collector::show_heap(const WorldStopped& stopped, StillHeap& heap, uint64_t collection) {
  parts_->pauses.charge_to_profiler([&] { observer_->on_heap(stopped, heap, collection); });
}

uint64_t Collector::size_of_string(uint64_t address) const {
  return kStringShape.size_of(reinterpret_cast<MonoObject*>(address));
}

uint64_t Collector::total_bytes() const { return mono.gc_get_heap_size(); }

void Collector::on_stopping() {
  this_thread.has_stopped_world = true;
  parts_->pauses.on_stopping();
}

void Collector::on_restarted() {
  this_thread.has_stopped_world = false;
  if (std::exchange(is_pause_observed_, false)) observer_->on_pause_ended();
  parts_->pauses.on_restarted();
}

void Collector::end_collection(const WorldStopped& stopped, const Collection& reported,
                               std::optional<uint64_t> end_ns) {
  const bool is_own = reported.kind == CollectionKind::kMinor
                          ? this_thread.kind == CollectionKind::kMinor
                          : !reported.concurrent;
  const char* const reason = is_own ? this_thread.reason : nullptr;
  parts_->pauses.end_collection(stopped, reported, reason, end_ns);
}

std::span<const PauseAccounting::Finished> Collector::end_pause(bool is_part_of_next_collection) {
  const auto finished = parts_->pauses.end_pause(is_part_of_next_collection);
  if (finished.empty()) return finished;
  this_thread.previous_major = std::exchange(this_thread.latest_major, std::nullopt);
  parts_->health.guard([&] {
    for (const auto& [record, own_reason, end_ns] : finished) {
      if (record.leaves_no_garbage()) this_thread.latest_major = record.number;
      parts_->gc_log.post(record);
      if (own_reason != nullptr) post_reason({record.number, own_reason});
    }
  });
  return finished;
}

void Collector::post_reason(const Reason& reason) {
  parts_->log_queue.post(reason);
  parts_->gc_log.post(reason);
}

}  // namespace heapbuddy
