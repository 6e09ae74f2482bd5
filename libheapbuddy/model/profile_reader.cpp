#include "libheapbuddy/model/profile_reader.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <csignal>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/age_bands.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/model/bounded_history.h"

namespace heapbuddy {
namespace {

// Limits for damaged logs.
constexpr size_t kMaxMarks = 1'000'000;
constexpr size_t kMaxUnloads = 1'000'000;
constexpr size_t kMaxOmittedGroups = 100'000;

// Past these, the first stays and the older half of the others is forgotten.
constexpr size_t kMaxDumps = 65'536;

}  // namespace

ProfileReader::ProfileReader(const InputFile& file, ProfileObserver* observer, Heap heap)
    : log_(open_log(file)), observer_(observer) {
  profile_.path = file.path();
  profile_.file = file;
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
  profile_.format = log_->format();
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

void ProfileReader::on_type_category(const TypeCategory& category) {
  profile_.symbols.add(category);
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
  has_survivors_ = true;
  if (observer_ != nullptr) observer_->on_survivors(profile_, survivors);
}

void ProfileReader::on_collection(const Collection& collection) {
  if (!profile_.collections.empty() && collection.number <= profile_.collections.back().number) {
    throw FormatError("collections are out of order");
  }
  bound_collections(profile_);
  profile_.collections.push_back({collection, {}, std::exchange(has_survivors_, false)});
  profile_.totals.add(collection, 1);
  ++profile_.totals.listed;
  if (collection.deferred) ++profile_.totals.deferred;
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
  bound_resizes(profile_);
  profile_.resizes.push_back(resize);
  ++profile_.totals.resizes;
  ++profile_.totals.listed_resizes;
  if (is_managed()) profile_.usage.heap_bytes = resize.heap_bytes;
  advance_time(resize.time_us);
}

void ProfileReader::on_progress(const Progress& progress) {
  set_usage(progress.usage);
  bound_progress(profile_);
  profile_.progress.emplace_back(progress).usage = profile_.usage;
  if (progress.peak_rss_bytes) profile_.peak_rss_bytes = progress.peak_rss_bytes;
  advance_time(progress.time_us);
  if (observer_ != nullptr) observer_->on_progress(profile_, profile_.progress.back());
}

void ProfileReader::on_object_event(const ObjectEvent& event) {
  if (!is_managed()) return;
  require_defined("context", event.context, profile_.symbols.context_count());
  if (observer_ != nullptr) observer_->on_object_event(profile_, event);
}

void ProfileReader::on_dump(const Dump& dump) {
  std::vector<Dump>& dumps = profile_.dumps;
  if (dump.removed || dump.trigger == kPeakDumpReason) {
    std::erase_if(dumps, [&](const Dump& earlier) { return dump.replaces(earlier); });
  }
  if (dumps.size() == kMaxDumps) dumps.erase(dumps.begin() + 1, dumps.begin() + kMaxDumps / 2);
  dumps.push_back(dump);
  advance_time(dump.time_us);
}

void ProfileReader::on_census(const CensusHead& head, Bytes body) {
  if (!is_managed()) return;
  if (!profile_.censuses.empty() && head.time_us < profile_.censuses.back().head().time_us) {
    throw FormatError("holder censuses are out of order");
  }
  bound_censuses(profile_);
  profile_.censuses.emplace_back(body);
  advance_time(head.time_us);
}

void ProfileReader::on_notice(const Notice& notice) {
  if (profile_.notices.size() < kMaxNotices) profile_.notices.push_back(notice);
}

void ProfileReader::on_unload(const Unload& unload) {
  require_room("unloads", profile_.unloads.size(), kMaxUnloads);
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
  const auto& collections = profile_.collections;
  profile_.resources.add(
      parts, parts.live_bytes.value_or(profile_.usage.live_bytes),
      parts.survived_bytes.value_or(collections.empty() ? 0 : collections.back().after.live_bytes));
}

void ProfileReader::on_gap(const Gap& gap) {
  gap_ = gap;
  profile_.thinned_until_us = gap.end_us;
  profile_.totals.resizes += gap.resizes;
  if (observer_ != nullptr) observer_->on_gap(profile_, gap);
}

void ProfileReader::on_omitted(const OmittedCollections& omitted) {
  require_room("groups of omitted collections", profile_.omitted.size(), kMaxOmittedGroups);
  const auto& collections = profile_.collections;
  OmittedEntry entry = {omitted, collections.empty() ? 0 : collections.back().number + 1,
                        gap_.max_live_bytes};
  entry.reason = omitted.reason.substr(0, kMaxReasonBytes);
  profile_.omitted.push_back(std::move(entry));
  profile_.totals.add(omitted.total, omitted.count);
}

void ProfileReader::set_usage(const Usage& usage) {
  profile_.usage = is_managed() ? usage : native_view_.usage_from(usage);
  if (!is_managed() || profile_.is_sampled() || !profile_.format.is_from_module() ||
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
