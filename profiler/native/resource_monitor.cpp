#include "profiler/native/resource_monitor.h"

#include <algorithm>
#include <chrono>
#include <new>
#include <string>

#include "profiler/support/background_thread.h"
#include "profiler/support/clock.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;

// A short run needs many readings to show a trend, and a long one few.
constexpr uint64_t kMinPeriodUs = 10'000;
constexpr uint64_t kMaxPeriodUs = 400'000;
constexpr uint64_t kReadingsPerRun = 50;

// Resident memory is measured for at most this small a share of the time.
constexpr uint64_t kRestPerMeasure = 40;
constexpr uint64_t kFrugalRestPerMeasure = 200;
constexpr uint64_t kNoticeableBytes = 128 << 10;
constexpr uint64_t kMaxMeasureAgeUs = 10'000'000;

constexpr uint64_t kSlowFinalizerUs = 100'000;

// Each costs a system call. A forced reading checks them all.
constexpr int kDescriptorChecksPerReading = 1024;

}  // namespace

void ResourceMonitor::start() {
  read_now(Stage::kRunning);
  start_background_thread("heap-buddy mem", [this] {
    parts_.health.guard([&] { serve(); });
    parts_.recorder.set_recording(false);
  });
}

void ResourceMonitor::post(const SiteStack& stack) {
  const std::lock_guard locked(posted_lock_);
  posted_stacks_.add(stack);
}

void ResourceMonitor::post(const FinalizableType& type) {
  const std::lock_guard locked(posted_lock_);
  posted_types_.add(type);
}

void ResourceMonitor::serve() {
  for (uint64_t due_ns = 0; parts_.health.is_recording();) {
    parts_.recorder.monitor_wakes.wait_until(due_ns);
    // A library may have loaded another by itself.
    parts_.interposer.hook_new_objects();
    const std::lock_guard locked(lock_);
    while (const std::optional<MappingEvent> event = parts_.recorder.mappings.pop()) {
      mappings_.apply(*event);
    }
    if (monotonic_ns() < due_ns) continue;
    read(stage_, false);
    due_ns = monotonic_ns() +
             1000 * std::clamp(parts_.clock.now_us() / kReadingsPerRun, kMinPeriodUs, kMaxPeriodUs);
  }
}

void ResourceMonitor::read_now(Stage stage) {
  const std::unique_lock locked(lock_, 2s);
  if (!locked || (stage == Stage::kExit && stage_ != Stage::kRunning)) return;
  read(stage, true);
  if (stage >= Stage::kExit) stage_ = Stage::kShutdown;
}

void ResourceMonitor::read(Stage stage, bool is_forced) {
  while (const std::optional<MappingEvent> event = parts_.recorder.mappings.pop()) {
    mappings_.apply(*event);
  }
  // While the disk is behind, changes add up in the counters.
  if (!records_.empty() && parts_.log_queue.try_post(records_.view())) records_.clear();
  if (!records_.empty() && !is_forced) return;

  parts_.recorder.descriptors->remove_closed(is_forced ? DescriptorTable::kMaxDescriptors
                                                       : kDescriptorChecksPerReading);
  ResourceReading reading = {parts_.clock.now_us(), stage, {}, 0, has_gaps()};
  const uint64_t finalizing = finalizing_;
  if (const uint64_t since_us = (finalizing >> kTypeBits) * 1000;
      finalizing != 0 && since_us + kSlowFinalizerUs < reading.time_us) {
    reading.finalizing_type = finalizing % (1 << kTypeBits) - 1;
    reading.finalizing_since_us = since_us;
  }
  const std::optional<Residency> residency =
      stage != Stage::kShutdown ? measure_if_due(reading.time_us, is_forced) : std::nullopt;
  const bool has_changed = write_sites(residency);
  has_changed_since_measure_ = !residency && (has_changed_since_measure_ || has_changed);
  if (!is_forced && !has_changed && !residency && !reading.finalizing_type &&
      !previous_.finalizing_type && reading.has_gaps == previous_.has_gaps) {
    return;
  }
  write_record(records_, previous_ = reading);
  if (residency) write_record(records_, residency->parts);
  if (records_.failed()) throw std::bad_alloc();
  if (parts_.log_queue.try_post(records_.view())) records_.clear();
}

std::optional<Residency> ResourceMonitor::measure_if_due(uint64_t now_us, bool is_forced) {
  const uint64_t rss_bytes = parts_.resident.bytes();
  const uint64_t change =
      std::max(rss_bytes, measured_rss_bytes_) - std::min(rss_bytes, measured_rss_bytes_);
  const bool is_stale = std::max<uint64_t>(change, std::abs(native_change_bytes_)) >=
                            std::max(kNoticeableBytes, rss_bytes / 500) ||
                        (has_changed_since_measure_ && now_us >= measured_us_ + kMaxMeasureAgeUs);
  if (parts_.recorder.mappings.has_overflowed() ||
      (!is_forced && (!is_stale || now_us < next_measure_us_))) {
    return std::nullopt;
  }
  // By the clock, a measurement that waited for a processor would put the next off for seconds.
  const uint64_t start_ns = processor_ns(CLOCK_THREAD_CPUTIME_ID);
  std::optional<Residency> residency =
      meter_.measure(mappings_, *parts_.recorder.blocks, *parts_.recorder.sites);
  measured_rss_bytes_ = rss_bytes;
  native_change_bytes_ = 0;
  measured_us_ = parts_.clock.now_us();
  const uint64_t rest = parts_.recorder.is_frugal() ? kFrugalRestPerMeasure : kRestPerMeasure;
  next_measure_us_ =
      measured_us_ + rest * (processor_ns(CLOCK_THREAD_CPUTIME_ID) - start_ns) / 1000;
  return residency;
}

// Returns whether anything was written.
bool ResourceMonitor::write_sites(const std::optional<Residency>& residency) {
  const size_t size_before = records_.size();
  // The posted entries are taken first, so the sites that they name are among those defined below.
  ByteBuffer posted;
  {
    const std::lock_guard locked(posted_lock_);
    if (posted_stacks_.failed() || posted_types_.failed()) throw std::bad_alloc();
    posted_stacks_.move_to(posted);
    posted_types_.move_to(posted);
  }
  const SiteTable& sites = *parts_.recorder.sites;
  EntryBatch<ResourceSite> definitions;
  EntryBatch<SiteChange> changes;
  for (SiteId site = 0, count = sites.size(); site < count; ++site) {
    if (site == logged_.size()) {
      definitions.add(sites.definition(site));
      logged_.emplace_back();
    }
    SiteChange& before = logged_[site];
    SiteChange now = sites.read(site);
    now.untouched_bytes = residency && site < residency->untouched_bytes.size()
                              ? residency->untouched_bytes[site]
                              : before.untouched_bytes;
    if (now.added == before.added && now.untouched_bytes == before.untouched_bytes) continue;
    SiteChange change = now;
    for (const auto member : ResourceCounters::members()) {
      change.added.*member -= before.added.*member;
    }
    changes.add(change);
    if (!residency && is_native_memory(sites.definition(site).resource)) {
      native_change_bytes_ +=
          static_cast<int64_t>(change.added.acquired_bytes - change.added.released_bytes);
    }
    before = now;
  }
  if (definitions.failed() || changes.failed() || posted.failed()) throw std::bad_alloc();
  definitions.move_to(records_);
  records_.append(posted.view());
  changes.move_to(records_);
  return records_.size() != size_before;
}

bool ResourceMonitor::has_gaps() {
  if (previous_.has_gaps) return true;
  const char* const gap =
      parts_.recorder.mappings.has_overflowed() ? "mappings came faster than they could be recorded"
      : parts_.recorder.has_run_out()           ? "there was no memory left to record some blocks"
      : parts_.interposer.has_failed()          ? "a library could not be hooked"
                                                : nullptr;
  if (gap != nullptr) {
    parts_.log_queue.warn(std::string(gap) + ", so the native figures are incomplete");
  }
  return gap != nullptr;
}

}  // namespace heapbuddy
