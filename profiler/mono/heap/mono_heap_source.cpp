#include "profiler/mono/heap/mono_heap_source.h"

#include <string_view>

#include "profiler/mono/api_loader.h"
#include "profiler/mono/gc_regions.h"
#include "profiler/mono/heap/heap_dump.h"

namespace heapbuddy {

void MonoHeapSource::start(Dumper& dumper) {
  if (dumper.why_no_dumps() != nullptr) return;
  running_ = this;
  dumper_ = &dumper;
  if (!parts_.settings.dump_at_exit) return;
  // When Main returns, Mono aborts the background threads before it announces its shutdown, and
  // what they held would show as waiting for a finalizer. So the first of those aborts takes the
  // dump, while the others wait for it, each with its stack still whole.
  mono.profiler_set_exception_throw_callback(shared_handle(), [](MonoProfiler*, MonoObject*) {
    if (!mono.runtime_is_shutting_down() || Collector::is_inside_pause()) return;
    running_->parts_.health.if_recording([] { running_->shut_down_dumper(); });
  });
}

void MonoHeapSource::shut_down_dumper() {
  if (dumper_ == nullptr) return;
  const GcSafeRegion may_block;
  dumper_->shut_down([](const std::function<void()>& work) {
    const GcUnsafeRegion uses_mono;
    work();
    return true;
  });
}

// The dump at exit follows a major collection, so that the log's last counts are exact. Any other
// needs one only if a minor one did not show all the roots.
std::optional<DumpMoment> MonoHeapSource::write_heap(DumpWriter& writer, const char* trigger,
                                                     uint64_t min_bytes,
                                                     const WithRuntime& with_runtime) {
  constexpr int kMaxMinors = 3;
  const bool is_at_exit = trigger == std::string_view(kExitDumpReason);
  const CensusTaker::Turn turn = parts_.censuses.take_turn();
  HeapDump dump(writer, parts_.settings.dump_content_bytes);
  DumpMoment moment;

  const auto write = [&](const TraceOccasion& occasion, const Trace& trace, ByteBuffer& result) {
    TracedHeap heap(occasion.heap);
    const bool is_wanted = heap.total().bytes >= min_bytes;
    if (heap.failed() || !dump.write(is_wanted ? &heap : nullptr, result)) return false;
    Encoder(result).put(heap.total().bytes);
    // The dump stands without its census, for which there may be no memory.
    if (is_wanted && !writer.failed()) {
      parts_.censuses.write(heap, occasion, trace,
                            is_at_exit ? CensusTrigger::kExit : CensusTrigger::kDump, result);
    }
    return true;
  };
  int pauses = 0;
  const auto pause = [&](Trace& trace) {
    const bool is_major = is_at_exit || pauses++ >= kMaxMinors;
    HeapTracer::collect(trigger, is_major ? CollectionKind::kMajor : CollectionKind::kMinor,
                        [&](const TraceOccasion& occasion) {
                          moment = {occasion.collection, occasion.time_us, occasion.live_bytes};
                          trace.begin(
                              {occasion.objects, occasion.live_bytes},
                              [&](ByteBuffer& result) { return write(occasion, trace, result); });
                        });
  };

  ByteBuffer result;
  const auto capture = [&] {
    result = dump.take(is_at_exit, pause);
    dump.describe();
  };
  if (!parts_.tracer.unloads().hold_off([&] { return with_runtime(capture); })) return std::nullopt;
  Decoder rest(result.view());
  moment.reachable_bytes = rest.varint();
  parts_.censuses.publish(rest.take(rest.remaining()));
  dump.write_descriptions();
  for (const ThreadStaticField& field : parts_.tracer.classes().thread_statics()) writer.add(field);
  return moment;
}

}  // namespace heapbuddy
