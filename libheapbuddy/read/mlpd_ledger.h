#pragma once

#include <cstdint>
#include <set>
#include <vector>

#include "libheapbuddy/format/record_sink.h"
#include "libheapbuddy/read/mlpd_symbols.h"

namespace heapbuddy::mlpd {

// Sums births and deaths by site, and delivers them as a log's changes.
class Ledger {
 public:
  explicit Ledger(const SymbolTable& symbols) : symbols_(symbols) {}

  uint64_t epoch() const { return epoch_; }
  const Usage& usage() const { return usage_; }

  void count_allocation(SiteId site, uint64_t bytes) {
    pending(site).allocated += {1, bytes};
    usage_.allocated_objects += 1;
    usage_.allocated_bytes += bytes;
  }
  void add_live(SiteId site, Amount amount) {
    pending(site).lives.allocate(amount.objects, amount.bytes, epoch_);
    usage_.live_objects += amount.objects;
    usage_.live_bytes += amount.bytes;
  }
  void remove_live(SiteId site, Amount amount, uint64_t birth_epoch) {
    pending(site).lives.release(amount.objects, amount.bytes, birth_epoch, epoch_);
    usage_.live_objects -= amount.objects;
    usage_.live_bytes -= amount.bytes;
  }

  // The sites must have been defined.
  void deliver_changes(RecordSink& sink) { deliver(false, sink); }
  // The same with the type table, for the Collection that follows.
  void close_epoch(RecordSink& sink);

 private:
  struct Pending {
    Accountant lives;
    Amount allocated;
    bool is_listed = false;
  };

  Pending& pending(SiteId site) {
    if (site >= pending_.size() || !pending_[site].is_listed) list(site);
    return pending_[site];
  }
  void list(SiteId site);
  void deliver(bool is_collected, RecordSink& sink);

  const SymbolTable& symbols_;
  uint64_t epoch_ = 0;
  Usage usage_;
  std::vector<Pending> pending_;  // by site
  std::vector<SiteId> changed_;
  std::vector<TypeTableRow> type_table_;
  std::set<TypeId> changed_types_;
};

}  // namespace heapbuddy::mlpd
