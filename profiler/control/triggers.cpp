#include "profiler/control/triggers.h"

#include <algorithm>
#include <chrono>

#include "libheapbuddy/base/quantities.h"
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
    socket_->serve({[this] { return dumper_.take("snapshot", on_control_thread_).path; }, mark});
  };
  control_.add({serve, {}, socket_->descriptor()});
}

uint64_t Triggers::known_garbage() const {
  return figures_.major_time_us == garbage_major_time_us_ ? garbage_bytes_ : 0;
}

// A dump that failed counts as taken, or it would be tried at every check.
uint64_t Triggers::dump_if_above(const char* trigger, uint64_t min_bytes) {
  const uint64_t major_time_us = figures_.major_time_us;
  const auto outcome = dumper_.try_take(trigger, on_control_thread_, min_bytes);
  if (!outcome) return std::max<uint64_t>(figures_.live_bytes, min_bytes);
  garbage_major_time_us_ = major_time_us;
  garbage_bytes_ = excess(outcome->live_bytes, outcome->reachable_bytes);
  return outcome->reachable_bytes;
}

void Triggers::check_peak() {
  const uint64_t garbage = known_garbage();
  if (!peak_.is_worth_tracing(excess(figures_.live_bytes, garbage), clock_.now_us())) return;
  const uint64_t reachable_bytes = dump_if_above(kPeakDumpReason, peak_.min_bytes());
  peak_.note(reachable_bytes, excess(known_garbage(), garbage));
}

void Triggers::collect_if_due() {
  if (is_major_due({clock_.now_us(), figures_.allocated_bytes},
                   {figures_.major_time_us, figures_.major_allocated_bytes},
                   figures_.live_objects)) {
    control_.collect("auto-collect");
  }
}

void Triggers::check_growth() {
  if (excess(figures_.collected_live_bytes, known_garbage()) < check_above_bytes_) return;
  const uint64_t live_bytes = dump_if_above("dump-above", dump_above_bytes_);
  if (live_bytes >= dump_above_bytes_) dump_above_bytes_ = live_bytes + live_bytes / 2;
  // A heap that hovers just below the mark must not be traced at every check.
  check_above_bytes_ = std::max(dump_above_bytes_, live_bytes + live_bytes / 8);
}

}  // namespace heapbuddy
