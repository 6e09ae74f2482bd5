#include "profiler/mono/recorded_capture.h"

namespace heapbuddy {

RecordedCapture::RecordedCapture(DumpWriter& writer, Collector& collector, RootRegistry& roots,
                                 const RunClock& clock, uint64_t max_content_bytes)
    : HeapCapture(writer, clock, max_content_bytes), collector_(collector), roots_(roots) {
  roots_.keep_history(true);
}

RecordedCapture::~RecordedCapture() { roots_.keep_history(false); }

void RecordedCapture::observe_collection(const char* reason) {
  collector_.collect_for_dump(reason, *this, roots_);
}

void RecordedCapture::on_roots(const WorldStopped& /*stopped*/,
                               std::span<const uint8_t* const> slots,
                               std::span<MonoObject* const> objects) {
  for (size_t i = 0; i < slots.size(); ++i) {
    writer_.add(RootSlot{address_of(slots[i]), address_of(objects[i])});
  }
}

void RecordedCapture::on_walk_started(const WorldStopped& stopped, uint64_t collection) {
  HeapCapture::on_walk_started(stopped, collection);
  roots_version_ = roots_.version();
}

void RecordedCapture::on_walk_finished(const WorldStopped& stopped, const ObjectTracker& tracker,
                                       const Usage& usage) {
  is_walked_ = true;
  if (writer_.failed()) return;
  tracker.for_each_survivor(
      stopped, usage.allocated_bytes, [&](const TrackedObject& object, uint8_t age_band) {
        writer_.add_origin({object.address, object.context, object.birth_epoch, age_band});
      });
}

}  // namespace heapbuddy
