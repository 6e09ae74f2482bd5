#include "profiler/accounting/accountant_table.h"

#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

constexpr size_t kBacklogBytes = size_t{4} << 20;
constexpr size_t kTraceBacklogBytes = size_t{64} << 20;

}  // namespace

AccountantTable::AccountantTable(const ContextTable& contexts, Sampling sampling, uint32_t traced)
    : contexts_(contexts),
      are_totals_estimates_(sampling.is_by_time()),
      traced_(traced),
      backlog_limit_(kBacklogBytes + (traced != 0 ? kTraceBacklogBytes : 0)) {}

void AccountantTable::enlarge(TrackedObject& object, uint64_t size) {
  const uint64_t more = object.weight * (size - object.size());
  accountant_of(object.context).allocate(0, more, object.birth_epoch);
  usage_.allocated_bytes += more;
  usage_.live_bytes += more;
  object.bytes = size;
}

void AccountantTable::add_event(const ObjectEvent& event) {
  if (records_.size() + events_.size_bytes() < kTraceBacklogBytes) {
    events_.add(event);
  } else {
    ++dropped_events_;
  }
}

bool AccountantTable::close_epoch() {
  const bool has_room = records_.size() < backlog_limit_;
  if (has_room) {
    write_changes(true);
    write_type_table();
  }
  ++epoch_;
  return has_room;
}

void AccountantTable::write_changes(bool collected) {
  events_.move_to(records_);
  for (const ContextId* next = touched_.begin(); next != touched_.end();) {
    RecordWriter record(records_, Changes::kTag);
    record.add(Changes{epoch_, collected});
    for (; next != touched_.end() && record.body_bytes() < kMaxRecordBytes / 2; ++next) {
      const Counters difference = std::exchange(by_context_[*next], {}).at(epoch_);
      record.add(ContextChange{*next, difference});
      add_to_type_table(*next, difference);
    }
  }
  touched_.clear();
}

void AccountantTable::add_to_type_table(ContextId context, const Counters& difference) {
  if (difference.live_objects == 0 && difference.live_bytes == 0) return;
  const TypeId type = contexts_.type_of(context);
  if (!types_.extend_to(size_t{type} + 1)) return;
  TypeTotals& totals = types_[type];
  totals.live_objects += difference.live_objects;
  totals.live_bytes += difference.live_bytes;
  if (!std::exchange(totals.changed, true)) changed_types_.push_back(type);
}

void AccountantTable::write_type_table() {
  if (changed_types_.empty()) return;
  RecordWriter record(records_, TypeTableRow::kTag);
  for (const TypeId type : changed_types_) {
    record.add(TypeTableRow{type, types_[type].live_objects, types_[type].live_bytes});
    types_[type].changed = false;
  }
  changed_types_.clear();
}

void AccountantTable::swap_records(ByteBuffer& empty) { records_.swap(empty); }

void AccountantTable::release_tables() {
  by_context_ = {};
  touched_ = {};
  types_ = {};
  changed_types_ = {};
  events_ = {};
  records_ = {};
}

bool AccountantTable::failed() const {
  return by_context_.failed() || touched_.failed() || types_.failed() || changed_types_.failed() ||
         events_.failed() || records_.failed();
}

size_t AccountantTable::memory_bytes() const {
  return by_context_.size_bytes() + types_.size_bytes() + events_.size_bytes() + records_.size();
}

}  // namespace heapbuddy
