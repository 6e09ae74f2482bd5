#include "libheapbuddy/report/run/history.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <memory>
#include <optional>
#include <string>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/cursors.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

// With neither a collection nor a resize, it is the end.
struct Event {
  const Collection* collection = nullptr;
  const Resize* resize = nullptr;
  uint64_t previous_heap_bytes = 0;
};

class EventCursor {
 public:
  explicit EventCursor(const Profile& profile) : collections_(profile), resizes_(profile) {}

  std::optional<Event> next() {
    if (latest_.resize != nullptr) {
      heap_bytes_ = resize_->heap_bytes;
      resize_ = resizes_.next();
    }
    if (latest_.collection != nullptr) collection_ = collections_.next();
    const bool is_collection_first =
        collection_ != nullptr && (resize_ == nullptr || collection_->time_us <= resize_->time_us);
    return latest_ =
               is_collection_first ? Event{collection_} : Event{nullptr, resize_, heap_bytes_};
  }

 private:
  CollectionCursor collections_;
  ResizeCursor resizes_;
  const Collection* collection_ = collections_.next();
  const Resize* resize_ = resizes_.next();
  uint64_t heap_bytes_ = 0;
  Event latest_;
};

std::string utc_clock(uint64_t unix_us) {
  const uint64_t second = unix_us / 1'000'000 % 86400;
  return fmt::format("{:02}:{:02}:{:02}", second / 3600, second / 60 % 60, second % 60);
}

Value percent(uint64_t part, uint64_t whole) {
  return whole == 0 ? Value() : Value(100 * static_cast<double>(part) / static_cast<double>(whole));
}

Value::Object row_of(const Profile& profile, const Event& event) {
  Value::Object row;
  uint64_t time_us = profile.time_us;
  Usage usage = profile.usage;
  if (const Collection* collection = event.collection) {
    time_us = collection->time_us;
    usage = collection->after;
    const Value kind = kind_value(profile, *collection);
    const auto if_known = [&](const Value& freed) {
      return profile.has_deaths_at(*collection) ? freed : Value();
    };
    row = {{"event", "gc"},
           {"label",
            fmt::format("GC {}{}", collection->number, kind.is_null() ? "" : " " + kind.text())},
           {"gc", collection->number},
           {"kind", kind},
           {"freed_objects", if_known(collection->freed_objects)},
           {"freed_bytes", if_known(collection->freed_bytes)},
           {"freed_percent", if_known(percent(collection->freed_bytes,
                                              collection->freed_bytes + usage.live_bytes))}};
  } else if (const Resize* resize = event.resize) {
    time_us = resize->time_us;
    usage = {.live_objects = resize->live_objects,
             .live_bytes = resize->live_bytes,
             .heap_bytes = resize->heap_bytes};
    const bool is_first = event.previous_heap_bytes == 0;
    row = {{"event", is_first ? "init" : "resize"},
           {"label", is_first ? "Init" : "Resize"},
           {"previous_heap_bytes", event.previous_heap_bytes}};
  } else {
    const bool exited = profile.has_ended() || profile.state == LogState::kTerminated;
    row = {{"event", exited ? "exit" : "end"}, {"label", exited ? "Exit" : "Log ends"}};
  }
  const bool knows_objects = event.resize == nullptr || profile.format.has_resize_objects;
  append(row, {{"time_ms", milliseconds_of_us(time_us)},
               {"utc", utc_clock(profile.process.start_unix_us + time_us)},
               {"live_objects", knows_objects ? Value(usage.live_objects) : Value()},
               {"live_bytes", usage.live_bytes},
               {"heap_bytes", unless_zero(usage.heap_bytes)},
               {"used_percent", percent(usage.live_bytes, usage.heap_bytes)}});
  return row;
}

}  // namespace

Report history_report(const Profile& profile, size_t limit) {
  require_live_by_backtrace(profile, "history");
  Report report = start_report(profile);
  if (profile.format.has_kinds) {
    report.heading = "After a minor collection, live figures include old garbage.";
  }
  const size_t count =
      profile.totals.listed + profile.totals.listed_resizes + (profile.stopped_after ? 0 : 1);
  report.table = stream_table(
      {{"utc", "UTC", Unit::kPlain, 2},
       {"time_ms", "Time", Unit::kMilliseconds},
       {"event", ""},
       {"gc", ""},
       {"kind", ""},
       {"label", "Event", Unit::kText},
       {"freed_objects", "Freed #", Unit::kCount, 3},
       {"freed_bytes", "Freed", Unit::kBytes},
       {"live_objects", "Live #", Unit::kCount, 1},
       {"live_bytes", "Live", Unit::kBytes},
       {"heap_bytes", "Heap", Unit::kBytes},
       {"used_percent", "Used", Unit::kPercent, 1}},
      "event", count, limit, [&] { return std::make_unique<EventCursor>(profile); },
      [&](const Event& event) { return row_of(profile, event); });
  return report;
}

}  // namespace heapbuddy
