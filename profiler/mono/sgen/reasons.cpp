#include "profiler/mono/sgen/reasons.h"

#include <utility>

namespace heapbuddy {

SgenReasons::SgenReasons(RuntimeLog& log, std::function<void(const Reason&)> receive)
    : log_(log), receive_(std::move(receive)) {
  log_.set_listener([this](std::string_view line) { read_line(line); });
}

void SgenReasons::on_pause_started() {
  unexplained_ = {};
  lines_due_ = 0;
  log_.set_collector_lines(true);
}

void SgenReasons::on_pause_ended(std::span<const PauseAccounting::Finished> collections) {
  unexplained_ = collections;
  lines_due_ += collections.size();
  if (lines_due_ == 0) log_.set_collector_lines(false);
}

// Such as "GC_MINOR: (Nursery full) time 1.20ms, ...". They come in the order of the collections.
void SgenReasons::read_line(std::string_view line) {
  const bool is_major = line.starts_with("GC_MAJOR");
  if (!is_major && !line.starts_with("GC_MINOR")) return;
  const size_t open = line.find(": (");
  const size_t close = line.find(')');
  if (open == std::string_view::npos || close == std::string_view::npos || lines_due_ == 0) return;
  if (--lines_due_ == 0) log_.set_collector_lines(false);

  std::string reason(line.substr(open + 3, close - open - 3));
  if (line.starts_with("GC_MAJOR_CONCURRENT_START")) {
    concurrent_reason_ = reason;
    return;
  }
  // The end of a concurrent collection says only "finishing".
  if (line.starts_with("GC_MAJOR_CONCURRENT_FINISH") && !concurrent_reason_.empty()) {
    reason = std::exchange(concurrent_reason_, {});
  }
  if (unexplained_.empty()) return;
  const PauseAccounting::Finished& next = unexplained_.front();
  unexplained_ = unexplained_.subspan(1);
  if (next.own_reason == nullptr && is_major == (next.record.kind == CollectionKind::kMajor)) {
    receive_({next.record.number, reason});
  }
}

}  // namespace heapbuddy
