#include "libheapbuddy/report/run/object_events.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <memory>
#include <vector>

#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/run/events.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

// By ObjectEventKind.
constexpr std::array<EventKindName, 4> kKinds = {
    {{"alloc", "allocation"}, {"move", "moved"}, {"pin", "pinned"}, {"free", "death"}}};
constexpr std::array kTraceBits = {kTraceAllocations, kTraceMoves, kTraceMoves, kTraceDeaths};

// Threads hand in their allocations in batches. Sorting this many at a time interleaves them.
constexpr size_t kWindowEvents = 250'000;

// A window onto the wanted events that slides through the log.
class EventCursor : private RecordSink {
 public:
  EventCursor(const Profile& profile, std::vector<bool> kinds, const std::string& match)
      : profile_(profile), kinds_(std::move(kinds)), matcher_(profile.symbols, match) {}

  size_t count() {
    rewind();
    while (slide()) continue;
    return first_;
  }

  const ObjectEvent& at(size_t index) {
    if (index < first_) rewind();
    while (index >= first_ + window_.size()) {
      if (!slide()) throw Error(profile_.path + ": the log changed while it was being read");
    }
    return window_[index - first_];
  }

 private:
  void rewind() {
    log_ = open_log(profile_.file);
    first_ = 0;
    window_.clear();
  }

  bool slide() {
    first_ += window_.size();
    window_.clear();
    while (window_.size() < kWindowEvents && log_->read_next(*this)) continue;
    std::stable_sort(window_.begin(), window_.end(), [](const auto& one, const auto& other) {
      return one.time_us < other.time_us;
    });
    return !window_.empty();
  }

  void on_object_event(const ObjectEvent& event) override {
    // A running program may have defined more contexts since the Profile was read.
    if (event.context >= profile_.symbols.context_count()) return;
    const auto [type, stack] = profile_.symbols.context(event.context);
    if (kinds_[static_cast<size_t>(event.kind)] && matcher_.matches(type, stack)) {
      window_.push_back(event);
    }
  }

  const Profile& profile_;
  std::vector<bool> kinds_;
  SiteMatcher matcher_;
  std::unique_ptr<LogReader> log_;
  size_t first_ = 0;  // the index of the window's first event
  std::vector<ObjectEvent> window_;
};

Value::Object row_of(const Symbols& symbols, const ObjectEvent& event) {
  const bool moved = event.kind == ObjectEventKind::kMoved;
  Value::Object row = {{"time_us", event.time_us},
                       {"event", kKinds.at(static_cast<size_t>(event.kind)).name},
                       {"address", fmt::format("{:#x}", event.address)},
                       {"bytes", event.bytes},
                       {"type", symbols.type_name(symbols.context(event.context).type)}};
  if (moved) row.push_back({"new_address", fmt::format("{:#x}", event.new_address)});
  return row;
}

}  // namespace

Report object_events_report(const Profile& profile, const std::string& only,
                            const Selection& selection) {
  const std::vector<bool> kinds = parse_event_kinds(kKinds, only);
  if (profile.process.traced == 0) {
    throw Error(profile.path +
                ": the log has no events of single objects; record again with "
                "trace=alloc+move+free");
  }
  Report report = start_report(profile);
  for (size_t kind = 0; kind < kKinds.size(); ++kind) {
    if (!kinds[kind] || (profile.process.traced & kTraceBits[kind]) != 0) continue;
    report.notes.push_back(fmt::format("The run's trace= left out '{}'.", kKinds[kind].name));
  }
  const uint64_t dropped =
      profile.progress.empty() ? 0 : profile.progress.back().dropped_object_events;
  if (dropped > 0) {
    report.notes.push_back(
        fmt::format("The disk was too slow for {}.", count_of(dropped, "object event")));
  }
  report.fields.push_back({"dropped_events", dropped});

  const auto cursor = std::make_shared<EventCursor>(profile, kinds, selection.match);
  const size_t count = cursor->count();
  const size_t shown = std::min(count, selection.limit);
  report.table = {
      {{"time_us", "Time, us", Unit::kCount},
       {"event", "Event", Unit::kText},
       {"address", "Address", Unit::kPlain},
       {"new_address", "Moved to", Unit::kPlain},
       {"bytes", "Bytes", Unit::kCount},
       {"type", "Type", Unit::kText}},
      shown,
      [cursor, &profile](size_t index) { return row_of(profile.symbols, cursor->at(index)); },
      count - shown,
      "event"};
  return report;
}

}  // namespace heapbuddy
