#include "libheapbuddy/format/thinning.h"

#include <algorithm>
#include <new>
#include <optional>
#include <tuple>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/thinning_plan.h"

namespace heapbuddy {
namespace {

// A value for each id, and which of them have changed since they were last written.
template <class Value>
class Pending {
 public:
  Value& operator[](uint32_t id) {
    if (!slots_.extend_to(size_t{id} + 1)) throw std::bad_alloc();
    if (!std::exchange(slots_[id].is_listed, true)) ids_.push_back(id);
    if (ids_.failed()) throw std::bad_alloc();
    return slots_[id].value;
  }

  bool empty() const { return ids_.empty(); }

  void drain(const auto& take) {
    for (const uint32_t id : ids_) take(id, std::exchange(slots_[id], {}).value);
    ids_.clear();
  }

 private:
  struct Slot {
    Value value;
    bool is_listed;
  };

  MappedVector<Slot> slots_;
  MappedVector<uint32_t> ids_;
};

// Adds up what lies between the records that the plan keeps, and writes the sums before those.
class Thinner final : public RecordSink {
 public:
  explicit Thinner(ThinningPlan plan) : plan_(std::move(plan)) {}

  ThinnedLog take() {
    close_gap(gap_end_us_);
    write_changes({epoch_, false});
    write_type_table();
    write_site_changes();
    move_to(survivors_, log_.history);
    if (end_) write(*end_);
    std::apply([&](auto&... batches) { (move_to(batches, log_.definitions), ...); }, definitions_);
    if (log_.definitions.failed() || log_.history.failed()) throw std::bad_alloc();
    return std::move(log_);
  }

 private:
  static constexpr size_t kChangesPerRecord = 100'000;

  void on_process(const Process& process) override { write_record(log_.definitions, process); }
  void on_type(const TypeDefinition& type) override { define(type); }
  void on_type_category(const TypeCategory& category) override { define(category); }
  void on_method(const MethodDefinition& method) override { define(method); }
  void on_file(const FileDefinition& file) override { define(file); }
  void on_frame(const FrameDefinition& frame) override { define(frame); }
  void on_stack(const StackDefinition& stack) override { define(stack); }
  void on_context(const ContextDefinition& context) override { define(context); }
  void on_resource_site(const ResourceSite& site) override { define(site); }
  void on_site_stack(const SiteStack& stack) override { define(stack); }
  void on_finalizable_type(const FinalizableType& type) override { define(type); }
  void on_missing_lines(const MissingLines& missing) override { write(missing); }
  void on_end(const End& end) override { end_ = end; }

  void on_notice(const Notice& notice) override {
    if (notices_++ < kMaxNotices) write(notice);
  }

  void on_dump(const Dump& dump) override {
    if (plan_.dumps.at(dumps_++)) write(dump);
  }

  void on_census(const CensusHead& /*head*/, Bytes body) override {
    if (!plan_.censuses.at(censuses_++)) return;
    RecordWriter(log_.history, CensusHead::kTag).add_encoded(body);
    ++log_.censuses;
    log_.census_bytes += body.size();
  }

  void on_changes(const Changes& changes) override {
    changes_epoch_ = changes.epoch;
    epoch_ = changes.epoch + (changes.collected ? 1 : 0);
  }

  void on_change(const ContextChange& change) override {
    require_defined("context", change.context, kMaxContexts);
    changes_[change.context].apply(change.difference, changes_epoch_);
  }

  void on_type_table_row(const TypeTableRow& row) override {
    require_defined("type", row.type, kMaxTypes);
    type_table_[row.type] = row;
  }

  void on_survivors(const Survivors& survivors) override {
    if (points_ == plan_.survivor_tables.size() || plan_.survivor_tables[points_]) {
      survivors_.add(survivors);
    }
  }

  void on_collection(const Collection& collection) override {
    const std::string& reason = plan_.reason_texts[plan_.reasons.at(points_)];
    epoch_ = collection.number + 1;
    survived_bytes_ = collection.after.live_bytes;
    if (!pass_point(collection.time_us, collection.after)) {
      return group_of(collection.kind, reason).add(collection);
    }
    const bool follows_gap = close_gap(collection.time_us);
    if (!collection.deferred) {
      write_changes({collection.number, true});
      write_type_table();
      move_to(survivors_, log_.history);
    }
    write(collection);
    if (!reason.empty()) write(Reason{collection.number, reason});
    if (!follows_gap || collection.deferred) return;
    // Some reports follow only Progress records, and a gap may have had all of those.
    progress_.time_us = collection.time_us + collection.pause_ns / 1000;
    progress_.usage = collection.after;
    write(progress_);
  }

  void on_progress(const Progress& progress) override {
    progress_ = progress;
    if (pass_point(progress.time_us, progress.usage)) write_after_changes(progress);
  }

  void on_mark(const Mark& mark) override {
    if (plan_.marks.at(marks_++)) write_after_changes(mark);
  }

  // One without a collection stands for all that are left out, as unloads that were not measured.
  void on_unload(const Unload& unload) override {
    if (plan_.unloads.at(unloads_)) {
      write_after_changes(unload);
    } else if (unloads_ == 0) {
      write(Unload{unload.time_us, std::nullopt});
    }
    ++unloads_;
  }

  // The first resize stays, and the last one of each gap.
  void on_resize(const Resize& resize) override {
    if (!std::exchange(has_resized_, true)) return write(resize);
    if (std::exchange(resize_, resize)) ++open_gap(resize.time_us).resizes;
  }

  void on_gap(const Gap& gap) override {
    open_gap(gap.end_us).resizes += gap.resizes;
    max_live_bytes_ = std::max(max_live_bytes_, gap.max_live_bytes);
  }

  void on_omitted(const OmittedCollections& omitted) override {
    group_of(omitted.total.kind, omitted.reason).add(omitted);
    follows_omitted_ = true;
  }

  void on_site_change(const SiteChange& change) override {
    require_defined("resource site", change.site, kMaxResourceSites);
    SiteChange& sum = site_changes_[change.site];
    const SiteChange earlier = std::exchange(sum, change);
    sum.added += earlier.added;
    if (!sum.finalizer_type) sum.finalizer_type = earlier.finalizer_type;
  }

  void on_resource_reading(const ResourceReading& reading) override {
    keeps_reading_ = plan_.readings.at(readings_++);
    if (!keeps_reading_) return;
    write_site_changes();
    write(reading);
  }

  void on_resident_parts(const ResidentParts& parts) override {
    if (!keeps_reading_) return;
    ResidentParts whole = parts;
    whole.live_bytes = parts.live_bytes.value_or(usage_.live_bytes);
    whole.survived_bytes = parts.survived_bytes.value_or(survived_bytes_);
    write(whole);
  }

  // Returns whether the point stays.
  bool pass_point(uint64_t time_us, const Usage& usage) {
    // Between two neighbours, all that was allocated may have been live at once.
    const uint64_t allocated_bytes = std::exchange(follows_omitted_, false)
                                         ? 0
                                         : excess(usage.allocated_bytes, usage_.allocated_bytes);
    max_live_bytes_ =
        std::max({max_live_bytes_, usage.live_bytes, usage_.live_bytes + allocated_bytes});
    usage_ = usage;
    if (plan_.points.at(points_++)) return true;
    open_gap(time_us);
    return false;
  }

  Gap& open_gap(uint64_t time_us) {
    gap_end_us_ = time_us;
    return gap_ ? *gap_ : gap_.emplace();
  }

  OmittedCollections& group_of(CollectionKind kind, const std::string& reason) {
    const auto found = std::ranges::find_if(omitted_, [&](const OmittedCollections& group) {
      return group.total.kind == kind && group.reason == reason;
    });
    if (found != omitted_.end()) return *found;
    OmittedCollections& group = omitted_.emplace_back();
    group.total.kind = kind;
    group.reason = reason;
    return group;
  }

  // Returns whether there was one.
  bool close_gap(uint64_t time_us) {
    const std::optional<Gap> gap = std::exchange(gap_, std::nullopt);
    if (gap) write(Gap{time_us, gap->resizes, max_live_bytes_});
    for (const OmittedCollections& group : std::exchange(omitted_, {})) write(group);
    if (resize_) write(*resize_);
    resize_.reset();
    max_live_bytes_ = 0;
    return gap.has_value();
  }

  void write_after_changes(const auto& record) {
    close_gap(record.time_us);
    write_changes({epoch_, false});
    write(record);
  }

  void write_changes(const Changes& changes) {
    std::optional<RecordWriter> record;
    size_t count = 0;
    changes_.drain([&](ContextId context, const Accountant& sum) {
      if (count++ % kChangesPerRecord == 0) {
        record.emplace(log_.history, Changes::kTag).add(changes);
      }
      record->add(ContextChange{context, sum.at(changes.epoch)});
    });
  }

  void write_type_table() { write_entries(type_table_); }
  void write_site_changes() { write_entries(site_changes_); }

  template <class Entry>
  void write_entries(Pending<Entry>& entries) {
    if (entries.empty()) return;
    RecordWriter record(log_.history, Entry::kTag);
    entries.drain([&](uint32_t /*id*/, const Entry& entry) { record.add(entry); });
  }

  void write(const auto& record) { write_record(log_.history, record); }

  template <class Entry>
  void define(const Entry& entry) {
    std::get<EntryBatch<Entry>>(definitions_).add(entry);
  }

  static void move_to(auto& batch, ByteBuffer& records) {
    if (batch.failed()) throw std::bad_alloc();
    batch.move_to(records);
  }

  template <class... Entries>
  using Batches = std::tuple<EntryBatch<Entries>...>;

  const ThinningPlan plan_;
  ThinnedLog log_;
  // Each kind refers only to those before it.
  Batches<TypeDefinition, TypeCategory, MethodDefinition, FileDefinition, FrameDefinition,
          StackDefinition, ContextDefinition, ResourceSite, SiteStack, FinalizableType>
      definitions_;
  // How many of each kind have been passed.
  size_t censuses_ = 0, points_ = 0, readings_ = 0, marks_ = 0, unloads_ = 0, dumps_ = 0,
         notices_ = 0;

  // The run as of the latest record of the source.
  uint64_t epoch_ = 0;
  uint64_t changes_epoch_ = 0;
  Usage usage_;
  uint64_t survived_bytes_ = 0;
  Progress progress_;
  bool has_resized_ = false;
  bool keeps_reading_ = false;
  bool follows_omitted_ = false;

  // What is not written yet.
  Pending<Accountant> changes_;
  Pending<TypeTableRow> type_table_;
  Pending<SiteChange> site_changes_;
  EntryBatch<Survivors> survivors_;
  std::optional<Gap> gap_;
  uint64_t gap_end_us_ = 0;
  uint64_t max_live_bytes_ = 0;
  std::vector<OmittedCollections> omitted_;
  std::optional<Resize> resize_;
  std::optional<End> end_;
};

}  // namespace

ThinnedLog thin_log(const RecordSource& source, size_t density, size_t censuses) {
  Thinner thinner(plan_thinning(source, density, censuses));
  source(thinner);
  return thinner.take();
}

}  // namespace heapbuddy
