#include "libheapbuddy/analysis/run/run_events.h"

#include <algorithm>
#include <utility>

namespace heapbuddy {
namespace {

using enum RunEvent::Kind;

bool repeats(const RunEvent& earlier, const RunEvent& event) {
  if (earlier.kind != event.kind) return false;
  if (event.kind != kCollection) return event.kind == kAllocation || event.kind == kResize;
  const CollectionEntry& one = earlier.collection;
  const CollectionEntry& other = event.collection;
  return one.number + 1 == other.number && one.kind == other.kind && one.reason == other.reason;
}

RunEvent take_first(std::deque<RunEvent>& events) {
  RunEvent first = std::move(events.front());
  events.pop_front();
  return first;
}

}  // namespace

RunEventCursor::RunEventCursor(const Profile& profile, std::vector<bool> wanted)
    : profile_(profile), wanted_(std::move(wanted)), collections_(profile), resizes_(profile) {
  const auto add_each = [&](RunEvent::Kind kind, const auto& records) {
    for (size_t index = 0; index < records.size(); ++index) {
      rare_.push_back({.kind = kind, .time_us = records[index].time_us, .index = index});
    }
  };
  add_each(kDump, profile.dumps);
  add_each(kNotice, profile.notices);
  std::ranges::stable_sort(rare_, {}, &RunEvent::time_us);
  upcoming_ = next_wanted();
}

std::optional<RunEvent> RunEventCursor::next() {
  std::optional<RunEvent> event = std::exchange(upcoming_, next_wanted());
  for (; event && upcoming_ && repeats(*event, *upcoming_); upcoming_ = next_wanted()) {
    event->count += upcoming_->count;
    event->bytes = upcoming_->bytes + (event->kind == kResize ? 0 : event->bytes);
    event->pause_ns += upcoming_->pause_ns;
    event->collection = upcoming_->collection;
  }
  return event;
}

std::optional<RunEvent> RunEventCursor::next_wanted() {
  while (true) {
    std::optional<RunEvent> event = next_of_any_kind();
    if (!event || wanted_[event->kind]) return event;
  }
}

std::optional<RunEvent> RunEventCursor::next_of_any_kind() {
  if (of_collection_.empty() && has_collections_) read_collection();
  const uint64_t resize_us = resize_ != nullptr ? resize_->time_us : UINT64_MAX;
  const uint64_t rare_us = rare_.empty() ? UINT64_MAX : rare_.front().time_us;
  if (!of_collection_.empty() && of_collection_.front().time_us <= std::min(resize_us, rare_us)) {
    return take_first(of_collection_);
  }
  if (resize_ != nullptr && resize_us <= rare_us) {
    const uint64_t heap_bytes = resize_->heap_bytes;
    resize_ = resizes_.next();
    return RunEvent{kResize, resize_us, 1, heap_bytes};
  }
  if (!rare_.empty()) return take_first(rare_);
  if (std::exchange(has_ended_, true)) return std::nullopt;
  return RunEvent{kExit, profile_.time_us};
}

void RunEventCursor::read_collection() {
  const CollectionEntry* const one = collections_.next();
  has_collections_ = one != nullptr;
  add_allocations(has_collections_ ? one->after : profile_.usage);
  if (!has_collections_) return;
  // Rounding must not put a collection before the end of the one that shares its pause.
  const uint64_t time_us = std::max(one->time_us, resumed_us_);
  of_collection_.push_back({kCollection, time_us, 1, one->freed_bytes, one->pause_ns, 0, *one});
  if (std::ranges::any_of(one->phases_ns, [](const auto& phase) { return phase.has_value(); })) {
    of_collection_.push_back({.kind = kPhases, .time_us = time_us, .collection = *one});
  }
  resumed_us_ = time_us + one->pause_ns / 1000;
}

void RunEventCursor::add_allocations(const Usage& usage) {
  if (usage.allocated_objects <= counted_.allocated_objects) return;
  of_collection_.push_back({kAllocation, resumed_us_,
                            usage.allocated_objects - counted_.allocated_objects,
                            usage.allocated_bytes - counted_.allocated_bytes});
  counted_ = usage;
}

}  // namespace heapbuddy
