#include "profiler/control/triggers.h"

#include <algorithm>
#include <chrono>

#include "profiler/control/auto_collect.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kGrowthCheckPeriod{100};

}  // namespace

Triggers::Triggers(const Settings& settings, const Process& process, const RunClock& clock,
                   const Accounting::Published& figures, Dumper& dumper, ControlThread& control)
    : clock_(clock),
      figures_(figures),
      dumper_(dumper),
      control_(control),
      on_control_thread_([&control](auto& work) { return control.with_runtime(work); }),
      dump_above_bytes_(settings.dump_above_bytes),
      check_above_bytes_(dump_above_bytes_) {
  if (settings.collect_every.count() != 0) {
    control.add({[this] { control_.collect("collect-every"); }, settings.collect_every});
  } else if (settings.auto_collect) {
    control.add({[this] { collect_if_due(); }, kGrowthCheckPeriod});
  }
  const bool can_dump = dumper.why_no_dumps() == nullptr;
  if (can_dump && settings.dump_every.count() != 0) {
    control.add(
        {[this] { dumper_.try_take("dump-every", on_control_thread_); }, settings.dump_every});
  }
  if (can_dump && settings.dump_above_bytes != 0) {
    control.add({[this] { check_growth(); }, kGrowthCheckPeriod});
  }
  listen_for_requests(process);
}

void Triggers::listen_for_requests(const Process& process) {
  try {
    socket_.emplace(process);
  } catch (const Error& error) {
    return print_message(error.what());
  }
  const auto serve = [this] {
    socket_->serve([this] { return dumper_.take("snapshot", on_control_thread_); });
  };
  control_.add({serve, {}, socket_->descriptor()});
}

void Triggers::collect_if_due() {
  if (is_major_due({clock_.now_us(), figures_.allocated_bytes},
                   {figures_.major_time_us, figures_.major_allocated_bytes},
                   figures_.live_objects)) {
    control_.collect("auto-collect");
  }
}

// After a minor collection the figure includes old garbage, so a major one must confirm it.
void Triggers::check_growth() {
  if (figures_.collected_live_bytes < check_above_bytes_) return;
  if (!control_.collect("dump-above")) return;
  const uint64_t live_bytes = figures_.collected_live_bytes;
  if (live_bytes >= dump_above_bytes_) {
    dumper_.try_take("dump-above", on_control_thread_);
    dump_above_bytes_ = live_bytes + live_bytes / 2;
  }
  // A heap that hovers just below the mark must not be collected at every check.
  check_above_bytes_ = std::max(dump_above_bytes_, live_bytes + live_bytes / 8);
}

}  // namespace heapbuddy
