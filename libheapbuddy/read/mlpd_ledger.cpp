#include "libheapbuddy/read/mlpd_ledger.h"

#include <utility>

namespace heapbuddy::mlpd {

void Ledger::close_epoch(RecordSink& sink) {
  deliver(true, sink);
  for (const TypeId type : std::exchange(changed_types_, {})) {
    sink.on_type_table_row(type_table_[type]);
  }
  ++epoch_;
}

void Ledger::list(SiteId site) {
  if (site >= pending_.size()) pending_.resize(site + 1);
  pending_[site].is_listed = true;
  changed_.push_back(site);
}

void Ledger::deliver(bool is_collected, RecordSink& sink) {
  if (changed_.empty() && !is_collected) return;
  sink.on_changes({epoch_, is_collected});
  type_table_.resize(symbols_.type_count());
  for (const SiteId site : changed_) {
    const Pending one = std::exchange(pending_[site], {});
    // An object may be counted as allocated and never followed, or be first seen in a heapshot.
    Counters difference = one.lives.at(epoch_);
    difference.allocated_objects = one.allocated.objects;
    difference.allocated_bytes = one.allocated.bytes;
    sink.on_change({symbols_.context_of(site), difference});
    if (difference.live_objects == 0 && difference.live_bytes == 0) continue;
    const TypeId type = symbols_.type_of_site(site);
    TypeTableRow& row = type_table_[type];
    row = {type, row.live_objects + difference.live_objects,
           row.live_bytes + difference.live_bytes};
    changed_types_.insert(type);
  }
  changed_.clear();
}

}  // namespace heapbuddy::mlpd
