#pragma once

#include "libheapbuddy/format/counters.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/records.h"
#include "libheapbuddy/format/sampling.h"
#include "profiler/accounting/tracked_object.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// The accountants, and the records that wait for the writer thread. Each accountant holds what
// changed in its context since it was last written, so an untouched context costs nothing.
//
// Everything here is safe in a pause, and needs the lock of the Accounting that owns it.
class AccountantTable {
 public:
  AccountantTable(const ContextTable& contexts, Sampling sampling, uint32_t traced);

  uint64_t epoch() const { return epoch_; }

  void allocate(const TrackedObject& object) {
    accountant_of(object.context).allocate(object.weight, object.weighted_bytes(), epoch_);
    const uint64_t counted = are_totals_estimates_ ? object.weight : 1;
    usage_.allocated_objects += counted;
    usage_.allocated_bytes += counted * object.size();
    usage_.live_objects += object.weight;
    usage_.live_bytes += object.weighted_bytes();
  }

  [[gnu::always_inline]] void release(const TrackedObject& object) {
    accountant_of(object.context)
        .release(object.weight, object.weighted_bytes(), object.birth_epoch, epoch_);
    usage_.live_objects -= object.weight;
    usage_.live_bytes -= object.weighted_bytes();
    trace(kTraceDeaths, ObjectEventKind::kFreed, object);
  }

  // These two are for objects of this epoch that stand for themselves, and trace nothing.
  void allocate_new(ContextId context, uint64_t objects, uint64_t bytes) {
    accountant_of(context).allocate(objects, bytes, epoch_);
    usage_.allocated_objects += objects;
    usage_.allocated_bytes += bytes;
    usage_.live_objects += objects;
    usage_.live_bytes += bytes;
  }
  void release_new(ContextId context, uint64_t objects, uint64_t bytes) {
    accountant_of(context).release(objects, bytes, epoch_, epoch_);
    usage_.live_objects -= objects;
    usage_.live_bytes -= bytes;
  }

  // For an object whose size became known late. Sampling by bytes takes each of those for itself.
  void enlarge(TrackedObject& object, uint64_t size);

  void trace(uint32_t bit, ObjectEventKind kind, const TrackedObject& object,
             uint64_t new_address = 0) {
    if ((traced_ & bit) != 0) [[unlikely]] {
      add_event({kind, event_time_us_, object.address, new_address, object.size(), object.context});
    }
  }
  bool is_tracing() const { return traced_ != 0; }
  void set_event_time(uint64_t time_us) { event_time_us_ = time_us; }

  // Under sampling by bytes, the allocated totals count only the recorded objects. All else is an
  // estimate for all objects.
  const Usage& usage() const { return usage_; }
  uint64_t dropped_events() const { return dropped_events_; }

  // Queues the changes and the type table, and starts the next epoch. False if the disk is so far
  // behind that they must wait: the accountants keep them, exactly, for a later record.
  bool close_epoch();

  // Queues the changes since the last collection.
  void write_changes() { write_changes(false); }

  // Queues a small record. It is dropped if the disk is far behind, which shows as a gap in the
  // collections' numbers.
  template <class Record>
  void queue(const Record& record) {
    if (records_.size() < backlog_limit_ + kSmallRecordBacklog) write_record(records_, record);
  }

  // For what goes with the changes that close_epoch() has just queued, and so must not be dropped.
  ByteBuffer& records() { return records_; }

  // Hands over all that is queued, in exchange for an empty buffer.
  void swap_records(ByteBuffer& empty);

  // Frees the tables, once recording has stopped.
  void release_tables();

  bool failed() const;
  size_t memory_bytes() const;

 private:
  static constexpr size_t kSmallRecordBacklog = size_t{4} << 20;

  struct TypeTotals {
    uint64_t live_objects;
    uint64_t live_bytes;
    bool changed;
  };

  Accountant& accountant_of(ContextId context) {
    if (!by_context_.extend_to(size_t{context} + 1)) [[unlikely]] {
      return discarded_;
    }
    Accountant& accountant = by_context_[context];
    // `touched_` may list a context twice. Its second entry is then an empty difference.
    if (accountant.allocated_objects() == 0 && accountant.live_bytes() == 0) {
      touched_.push_back(context);
    }
    return accountant;
  }

  void add_event(const ObjectEvent& event);
  void write_changes(bool collected);
  void add_to_type_table(ContextId context, const Counters& difference);
  void write_type_table();

  const ContextTable& contexts_;
  const bool are_totals_estimates_;
  const uint32_t traced_;
  const size_t backlog_limit_;
  uint64_t epoch_ = 0;
  Usage usage_;
  MappedVector<Accountant> by_context_;
  Accountant discarded_;  // takes the counts once memory has run out, when recording stops anyway
  MappedVector<ContextId> touched_;
  MappedVector<TypeTotals> types_;
  MappedVector<TypeId> changed_types_;
  EntryBatch<ObjectEvent> events_;
  uint64_t event_time_us_ = 0;
  uint64_t dropped_events_ = 0;
  ByteBuffer records_;
};

}  // namespace heapbuddy
