#include "profiler/accounting/survivor_tables.h"

#include <algorithm>
#include <string_view>

namespace heapbuddy {
namespace {

// A leak that starts in the third week must not wait days for a table that shows it.
constexpr uint64_t kMaxGapUs = 600'000'000;

// The tracker's objects are nearly in order of birth, so each context has one entry open at a time.
// Nothing is written if memory runs out.
[[gnu::flatten]] void write_table(const ObjectTracker& tracker, AccountantTable& accountants,
                                  uint64_t allocated_bytes) {
  MappedVector<Survivors> open;
  EntryBatch<Survivors> entries;
  tracker.for_each(allocated_bytes, [&](const TrackedObject& object, uint8_t band) {
    if (!open.extend_to(size_t{object.context} + 1)) return;
    Survivors& entry = open[object.context];
    if (entry.objects == 0 || entry.age_band != band) {
      if (entry.objects != 0) entries.add(entry);
      entry = {object.context, band, 0, 0};
    }
    entry.objects += object.weight;
    entry.bytes += object.weighted_bytes();
  });
  for (const Survivors& entry : open) {
    if (entry.objects != 0) entries.add(entry);
  }
  if (!open.failed() && !entries.failed()) entries.move_to(accountants.records());
}

}  // namespace

void SurvivorTables::take_if_due(const WorldStopped& /*stopped*/, const ObjectTracker& tracker,
                                 AccountantTable& accountants, uint64_t allocated_bytes,
                                 uint64_t time_us, const char* reason) {
  const std::string_view why = reason != nullptr ? reason : "";
  const bool is_last = why == kExitDumpReason || why == kShutdownReason;
  if (has_ended_ ||
      (!is_last && why != kMarkReason && allocated_bytes < due_bytes_ && time_us < due_time_us_)) {
    return;
  }
  has_ended_ = is_last;
  due_bytes_ = allocated_bytes + allocated_bytes / 4;
  due_time_us_ = time_us + std::min(time_us / 4, kMaxGapUs);
  write_table(tracker, accountants, allocated_bytes);
}

}  // namespace heapbuddy
