#include "profiler/control/triggers.h"

#include <algorithm>
#include <chrono>

#include "profiler/control/auto_collect.h"

namespace heapbuddy {
namespace {

constexpr std::chrono::milliseconds kGrowthCheckPeriod{100};
constexpr std::chrono::milliseconds kPeakCheckPeriod{20};

}  // namespace

Triggers::Triggers(const Settings& settings, const Process& process, const RunClock& clock,
                   const Accounting::Published& figures, Dumper& dumper, LogWriter& writer,
                   ControlThread& control)
    : clock_(clock),
      figures_(figures),
      dumper_(dumper),
      writer_(writer),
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
  if (can_dump && settings.dump_at_peak) control.add({[this] { check_peak(); }, kPeakCheckPeriod});
  listen_for_requests(process);
}

void Triggers::listen_for_requests(const Process& process) {
  try {
    socket_.emplace(process);
  } catch (const Error& error) {
    return print_message(error.what());
  }
  const auto serve = [this] {
    const auto mark = [this](std::string_view name) {
      if (!control_.collect(kMarkReason)) {
        throw Error("the program is exiting, or recording has stopped");
      }
      writer_.mark(name);
    };
    socket_->serve({[this] { return dumper_.take("snapshot", on_control_thread_); }, mark});
  };
  control_.add({serve, {}, socket_->descriptor()});
}

void Triggers::check_peak() {
  if (peak_.is_worth_collecting(figures_.live_bytes, clock_.now_us()) &&
      control_.collect(kPeakDumpReason) && peak_.is_worth_dumping(figures_.collected_live_bytes)) {
    dumper_.try_take(kPeakDumpReason, on_control_thread_);
  }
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
