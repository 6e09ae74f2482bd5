#include "profiler/mono/heap/heap_tracer.h"

#include <pthread.h>

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "profiler/mono/api_loader.h"

namespace heapbuddy {
namespace {

// The default TLS model may call malloc at a thread's first use, which here would be in a pause.
[[gnu::tls_model("initial-exec")]] constinit thread_local const std::function<void(
    const TraceOccasion&)>* own_use = nullptr;

constexpr uint64_t kMinObjectBytes = 24;

// Samples may stand for too little. By time they can miss a whole burst, so what the heap holds far
// beyond their estimate is taken to be small objects.
Amount most_live(const Usage& usage, Sampling sampling) {
  constexpr uint64_t kUsualFreeBytes = 8 << 20;
  const uint64_t unexplained_bytes =
      sampling.is_by_time() ? excess(usage.heap_bytes, 2 * usage.live_bytes + kUsualFreeBytes) : 0;
  const uint64_t objects =
      sampling.is_by_time()
          ? usage.live_objects + usage.live_objects / 4 + unexplained_bytes / kMinObjectBytes
          : std::min(usage.allocated_objects,
                     usage.live_objects + sampling.bytes() / kMinObjectBytes);
  return {std::min(objects, usage.heap_bytes / kMinObjectBytes + 1),
          usage.live_bytes + unexplained_bytes};
}

}  // namespace

const char* HeapTracer::why_no_traces() { return runtime_support().why_without(Feature::kDumps); }

// A forked child has stopped recording, so it never reaches a lock that was held when it was
// copied.
template <class Work>
void HeapTracer::outside_pauses(const Work& work) {
  if (!Collector::is_inside_pause()) running_->parts_.health.if_recording(work);
}

void HeapTracer::start(Listener& listener) {
  running_ = this;
  listener_ = &listener;
  subscribe();
  unloads_.start([this](MonoDomain* domain) {
    outside_pauses([&] {
      roots_.on_domain_unloaded(domain);
      classes_.on_domain_unloaded(domain);
    });
  });
  parts_.collector.observe_pauses(*this);
}

void HeapTracer::subscribe() {
  // SGen announces these pseudo-addresses from inside its first pause, where the registry's lock
  // and malloc are out of bounds. So they are entered here, and what comes in a pause is ignored.
  for (const PseudoSlot slot : {kFinalizerQueueSlot, kCriticalFinalizerQueueSlot}) {
    roots_.on_registered(slot, 1, MONO_ROOT_SOURCE_FINALIZER_QUEUE, nullptr, nullptr);
  }
  MonoProfilerHandle handle = shared_handle();
  mono.profiler_set_gc_root_register_callback(
      handle, [](MonoProfiler*, const mono_byte* start, uintptr_t bytes, MonoGCRootSource source,
                 const void* key, const char* name) {
        outside_pauses([&] {
          const bool is_own_stack =
              source == MONO_ROOT_SOURCE_STACK && address_of(key) == pthread_self();
          running_->roots_.on_registered(
              address_of(start), bytes, source, key, name,
              is_own_stack ? running_->parts_.collector.own_thread_info() : nullptr);
        });
      });
  mono.profiler_set_gc_root_unregister_callback(handle, [](MonoProfiler*, const mono_byte* start) {
    outside_pauses([&] { running_->roots_.on_unregistered(address_of(start)); });
  });
  mono.profiler_set_vtable_loaded_callback(handle, [](MonoProfiler*, MonoVTable* vtable) {
    outside_pauses([&] { running_->classes_.on_vtable_loaded(vtable); });
  });
  mono.profiler_set_thread_name_callback(
      handle, [](MonoProfiler*, uintptr_t thread, const char* name) {
        outside_pauses([&] { running_->roots_.on_thread_named(thread, name); });
      });
}

void HeapTracer::on_domain_unloading(MonoDomain* domain) {
  unloads_.begin_unload(domain);
  ++unloading_domains_;
}

// A dump that waited for the unload may start as soon as that has ended.
void HeapTracer::on_domain_unloaded(MonoDomain* domain) {
  unloads_.end_unload(domain);
  --unloading_domains_;
}

void HeapTracer::collect(const char* reason, CollectionKind kind,
                         const std::function<void(const TraceOccasion&)>& use) {
  own_use = &use;
  Collector::force_collection(reason, kind);
  own_use = nullptr;
}

bool HeapTracer::wants_heap(const char* own_reason) {
  if (unloading_domains_ > 0 || !parts_.health.is_recording()) return false;
  if (own_use != nullptr) return true;
  const ClassCatalog::Lock locked = classes_.try_lock();
  return listener_->wants_heap(own_reason,
                               locked ? classes_.new_unload_age_us(locked) : std::nullopt);
}

void HeapTracer::on_heap(const WorldStopped& /*stopped*/, StillHeap& heap, uint64_t collection) {
  const RootRegistry::Locked ranges(roots_);
  const ClassCatalog::Lock classes_lock = classes_.try_lock();
  const bool is_usable = ranges && classes_lock && unloading_domains_ == 0 && heap.prepare(ranges);
  const Usage usage = parts_.accounting.usage();
  const Amount live = most_live(usage, parts_.process.sampling);
  const TraceOccasion occasion{{heap, ranges, classes_, classes_lock, &parts_.accounting},
                               collection,
                               parts_.clock.now_us(),
                               usage.allocated_bytes,
                               live.bytes,
                               live.objects};
  if (own_use == nullptr) return listener_->on_heap(is_usable ? &occasion : nullptr);
  if (is_usable) (*std::exchange(own_use, nullptr))(occasion);
}

}  // namespace heapbuddy
