#include "libheapbuddy/model/profile_reader.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <deque>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

// Limits for damaged logs. The module writes few notices, and its reasons are a few words.
constexpr size_t kMaxNotices = 100;
constexpr size_t kMaxReasonBytes = 100;
constexpr size_t kMaxMarks = 1'000'000;

// Progress records are thinned past this count, which is over two hours of them. It must be even.
constexpr size_t kMaxProgressRecords = 32'768;

}  // namespace

ProfileReader::ProfileReader(const std::string& path, ProfileObserver* observer, Heap heap)
    : log_(open_log(path)), observer_(observer) {
  profile_.path = path;
  profile_.heap = heap;
  profile_.format = log_->format();
  profile_.header = log_->header();
}

void ProfileReader::read(std::optional<uint64_t> stop_after,
                         const ProgressCallback& report_progress) {
  const auto has_arrived = [&] {
    return stop_after && !profile_.collections.empty() &&
           profile_.collections.back().number == *stop_after;
  };
  read_until(has_arrived, report_progress);
  profile_.stopped_after = has_arrived() ? stop_after : std::nullopt;
}

void ProfileReader::read_until(const std::function<bool()>& is_done,
                               const ProgressCallback& report_progress) {
  // The writer's lock is tested before reading, so that a run which finishes meanwhile is not taken
  // for a crash.
  const bool had_writer = log_->has_writer();
  while (log_->read_next(*this)) {
    if (report_progress) report_progress(log_->fraction_read());
    if (is_done()) break;
  }
  profile_.state = state(had_writer);
}

LogState ProfileReader::state(bool had_writer) const {
  if (ending_ == Ending::kShutdown) return LogState::kComplete;
  if (ending_ == Ending::kExit) {
    return profile_.ending_signal != 0 ? LogState::kTerminated : LogState::kExited;
  }
  if (ending_ == Ending::kStopped) return LogState::kAbandoned;
  if (had_writer) return LogState::kRunning;
  return log_->offset() < profile_.header.committed_bytes ? LogState::kCutShort : LogState::kKilled;
}

void ProfileReader::on_type(const TypeDefinition& type) {
  profile_.type_table.push_back({static_cast<TypeId>(profile_.symbols.type_count())});
  profile_.symbols.add(type);
}

void ProfileReader::on_context(const ContextDefinition& context) {
  if (is_managed()) profile_.symbols.add(context);
}

void ProfileReader::on_changes(const Changes& changes) {
  if (!is_managed()) return;
  changes_epoch_ = changes.epoch;
  profile_.epoch = changes.epoch + (changes.collected ? 1 : 0);
}

void ProfileReader::on_change(const ContextChange& change) {
  if (is_managed()) apply(change);
}

void ProfileReader::apply(const ContextChange& change) {
  require_defined("context", change.context, profile_.symbols.context_count());
  if (change.context >= profile_.accountants.size()) {
    profile_.accountants.resize(change.context + 1);
  }
  profile_.accountants[change.context].apply(change.difference, changes_epoch_);
  change_total_.add(change, profile_.process, profile_.usage);
  if (!is_managed()) profile_.usage = native_view_.usage_from(profile_.usage);
  if (observer_ != nullptr) observer_->on_change(profile_, change);
}

void ProfileReader::on_type_table_row(const TypeTableRow& row) {
  if (!is_managed()) return;
  require_defined("type", row.type, profile_.type_table.size());
  profile_.type_table[row.type] = row;
  if (observer_ != nullptr) observer_->on_type_table_row(profile_, row);
}

void ProfileReader::on_survivors(const Survivors& survivors) {
  if (!is_managed()) return;
  require_defined("context", survivors.context, profile_.symbols.context_count());
  require_defined("age band", survivors.age_band, kAgeBands);
  if (observer_ != nullptr) observer_->on_survivors(profile_, survivors);
}

void ProfileReader::on_collection(const Collection& collection) {
  if (!profile_.collections.empty() && collection.number <= profile_.collections.back().number) {
    throw FormatError("collections are out of order");
  }
  profile_.collections.push_back({collection, {}});
  profile_.epoch = collection.number + 1;
  set_usage(collection.after);
  profile_.collections.back().after = profile_.usage;
  advance_time(collection.time_us + collection.pause_ns / 1000);
  if (observer_ != nullptr) observer_->on_collection(profile_, profile_.collections.back());
}

void ProfileReader::on_reason(const Reason& reason) {
  if (const CollectionEntry* collection = profile_.find_collection(reason.collection)) {
    const_cast<CollectionEntry*>(collection)->reason = reason.text.substr(0, kMaxReasonBytes);
  }
}

void ProfileReader::on_resize(const Resize& resize) {
  profile_.resizes.push_back(resize);
  if (is_managed()) profile_.usage.heap_bytes = resize.heap_bytes;
  advance_time(resize.time_us);
}

void ProfileReader::on_progress(const Progress& progress) {
  set_usage(progress.usage);
  profile_.progress.emplace_back(progress).usage = profile_.usage;
  if (progress.peak_rss_bytes) profile_.peak_rss_bytes = progress.peak_rss_bytes;
  thin_progress();
  advance_time(progress.time_us);
  if (observer_ != nullptr) observer_->on_progress(profile_, profile_.progress.back());
}

// A server writes these for months. Each one kept stands for a group, as the one with its highest
// RSS, and groups double in size whenever there are too many. The first and the latest stay.
void ProfileReader::thin_progress() {
  std::deque<Progress>& kept = profile_.progress;
  const auto larger = [&](size_t index) {
    return kept[kept[index + 1].usage.rss_bytes > kept[index].usage.rss_bytes ? index + 1 : index];
  };
  if (++progress_in_group_ < progress_per_group_) {
    kept[kept.size() - 3] = larger(kept.size() - 3);
    kept.erase(kept.end() - 2);
    return;
  }
  progress_in_group_ = 0;
  if (kept.size() < kMaxProgressRecords) return;
  size_t count = 1;
  for (size_t index = 1; index + 2 < kept.size(); index += 2) kept[count++] = larger(index);
  kept.erase(kept.begin() + static_cast<ptrdiff_t>(count), kept.end() - 1);
  progress_per_group_ *= 2;
}

void ProfileReader::on_object_event(const ObjectEvent& event) {
  if (!is_managed()) return;
  require_defined("context", event.context, profile_.symbols.context_count());
  if (observer_ != nullptr) observer_->on_object_event(profile_, event);
}

void ProfileReader::on_dump(const Dump& dump) {
  if (dump.trigger == kPeakDumpReason) {
    std::erase_if(profile_.dumps,
                  [](const Dump& earlier) { return earlier.trigger == kPeakDumpReason; });
  }
  profile_.dumps.push_back(dump);
  advance_time(dump.time_us);
}

void ProfileReader::on_notice(const Notice& notice) {
  if (profile_.notices.size() < kMaxNotices) profile_.notices.push_back(notice);
}

void ProfileReader::on_unload(const Unload& unload) {
  profile_.unloads.push_back(unload);
  if (observer_ != nullptr) observer_->on_unload(profile_, unload);
}

void ProfileReader::on_missing_lines(const MissingLines& missing) {
  if (profile_.missing_lines.size() < kMaxMissingLines) profile_.missing_lines.push_back(missing);
}

void ProfileReader::on_resource_site(const ResourceSite& site) {
  profile_.resources.add(site, profile_.symbols);
  if (!is_managed()) {
    profile_.symbols.add(native_view_.context_of(profile_, profile_.resources.sites.size() - 1));
  }
}

void ProfileReader::on_site_stack(const SiteStack& stack) {
  profile_.resources.add(stack, profile_.symbols);
  if (!is_managed()) {
    profile_.symbols.redefine(stack.site, native_view_.context_of(profile_, stack.site));
  }
}

void ProfileReader::on_site_change(const SiteChange& change) {
  profile_.resources.add(change, profile_.symbols);
  if (profile_.resources.exit_us) return;
  if (observer_ != nullptr) observer_->on_site_change(profile_, change);
  if (is_managed()) return;
  if (const std::optional<ContextChange> native = native_view_.add(profile_, change)) {
    apply(*native);
  }
}

void ProfileReader::on_resource_reading(const ResourceReading& reading) {
  const bool was_done = profile_.resources.exit_us.has_value();
  profile_.resources.add(reading, profile_.symbols);
  advance_time(reading.time_us);
  if (observer_ != nullptr && !was_done) observer_->on_resource_reading(profile_, reading);
}

void ProfileReader::on_resident_parts(const ResidentParts& parts) {
  profile_.resources.add(
      parts, profile_.usage.live_bytes,
      profile_.collections.empty() ? 0 : profile_.collections.back().after.live_bytes);
}

void ProfileReader::set_usage(const Usage& usage) {
  profile_.usage = is_managed() ? usage : native_view_.usage_from(usage);
  if (!is_managed() || profile_.is_sampled() || profile_.format.is_classic() ||
      usage.heap_bytes == 0) {
    return;
  }
  const uint64_t margin = collector_traits(profile_.process).heap_size_margin_bytes;
  if (excess(usage.live_bytes, usage.heap_bytes) > margin) profile_.impossible_usage = usage;
}

void ProfileReader::on_end(const End& end) {
  profile_.ending_signal = static_cast<int>(std::min<uint64_t>(end.signal.value_or(0), NSIG));
  ending_ = end.ending;
  advance_time(end.time_us);
}

void ProfileReader::advance_time(uint64_t time_us) {
  profile_.time_us = std::max(profile_.time_us, time_us);
}

void ProfileReader::on_mark(const Mark& mark) {
  require_room("marks", profile_.marks.size(), kMaxMarks);
  profile_.marks.push_back({mark.time_us, mark.name.substr(0, kMaxMarkNameBytes)});
  advance_time(mark.time_us);
}

}  // namespace heapbuddy
