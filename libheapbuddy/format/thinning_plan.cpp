#include "libheapbuddy/format/thinning_plan.h"

#include <algorithm>
#include <array>
#include <map>
#include <new>
#include <optional>
#include <utility>

#include "libheapbuddy/format/census_spread.h"
#include "libheapbuddy/format/history_points.h"
#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

using Rank = HistoryPoint::Rank;

class Planner final : public RecordSink {
 public:
  explicit Planner(size_t density) : density_(density) {}

  ThinningPlan take(size_t censuses) {
    if (points_.failed() || readings_.failed() || collections_.failed()) throw std::bad_alloc();
    choose_marks();
    choose_dumps();
    plan_.censuses = choose_censuses(censuses_, censuses);
    for (size_t index = 0; index < unloads_.size(); ++index) {
      plan_.unloads.push_back(index + density_ / 4 >= unloads_.size());
      if (!plan_.unloads.back()) continue;
      for (const std::optional<uint64_t> collection : unloads_[index]) need(collection);
    }
    if (latest_progress_) points_[*latest_progress_].is_needed = true;
    // The dump of the latest forced collection may still be on its way.
    need(latest_forced_);
    plan_.points = choose_points(points_.view(), density_);
    keep_collection_before_each_point();
    plan_.survivor_tables.resize(points_.size());
    for (const size_t index : needed_survivor_tables(points_.view())) {
      plan_.survivor_tables[index] = true;
    }

    for (const std::optional<size_t> index : {latest_parts_, latest_finalizing_}) {
      if (index) readings_[*index].is_needed = true;
    }
    plan_.readings = choose_points(readings_.view(), density_);
    return std::move(plan_);
  }

 private:
  struct Listed {
    uint64_t number;
    size_t point;
  };

  struct NamedMark {
    size_t first = 0;
    size_t last = 0;
  };

  void on_survivors(const Survivors& /*survivors*/) override { has_survivors_ = true; }

  void on_collection(const Collection& collection) override {
    collections_.push_back({collection.number, points_.size()});
    latest_collection_ = collection.number;
    HistoryPoint point = HistoryPoint::of(collection);
    point.has_survivors = std::exchange(has_survivors_, false);
    add(point);
  }

  void on_progress(const Progress& progress) override {
    latest_progress_ = points_.size();
    add(HistoryPoint::of(progress));
  }

  void on_reason(const Reason& reason) override {
    const std::optional<size_t> point = point_of(reason.collection);
    if (!point) return;
    std::vector<std::string>& texts = plan_.reason_texts;
    const std::string text = reason.text.substr(0, kMaxReasonBytes);
    const size_t id = std::ranges::find(texts, text) - texts.begin();
    if (id > UINT8_MAX) return;
    if (id == texts.size()) texts.push_back(text);
    plan_.reasons[*point] = static_cast<uint8_t>(id);
    if (!is_forced_reason(text)) return;
    points_[*point].stop_ns = 0;
    latest_forced_ = reason.collection;
  }

  void on_resource_reading(const ResourceReading& reading) override {
    if (reading.finalizing_type) latest_finalizing_ = readings_.size();
    readings_.push_back({.time_us = reading.time_us,
                         .rank = Rank::kPartial,
                         .is_needed = reading.stage != ResourceReading::Stage::kRunning});
    if (readings_.failed()) throw std::bad_alloc();
  }

  void on_resident_parts(const ResidentParts& parts) override {
    if (readings_.empty()) return;
    latest_parts_ = readings_.size() - 1;
    readings_[*latest_parts_].rank = Rank::kReading;
    readings_[*latest_parts_].rss_bytes = parts.rss_bytes;
  }

  void on_census(const CensusHead& head, Bytes /*body*/) override { censuses_.push_back(head); }

  void on_mark(const Mark& mark) override {
    const size_t index = mark_collections_.size();
    marks_.try_emplace(mark.name, NamedMark{index}).first->second.last = index;
    mark_collections_.push_back(latest_collection_);
  }

  void on_unload(const Unload& unload) override {
    unloads_.push_back({unload.collection, latest_collection_});
  }

  void on_dump(const Dump& dump) override {
    std::erase_if(dumps_, [&](const auto& earlier) { return dump.replaces(earlier.second); });
    dumps_.emplace_back(plan_.dumps.size(), dump);
    plan_.dumps.push_back(false);
  }

  void add(const HistoryPoint& point) {
    points_.push_back(point);
    if (points_.failed()) throw std::bad_alloc();
    plan_.reasons.push_back(0);
  }

  std::optional<size_t> point_of(uint64_t number) const {
    const Listed* const found = std::ranges::lower_bound(collections_, number, {}, &Listed::number);
    if (found == collections_.end() || found->number != number) return std::nullopt;
    return found->point;
  }

  void need(std::optional<uint64_t> collection) {
    const std::optional<size_t> point = collection ? point_of(*collection) : std::nullopt;
    if (point) points_[*point].is_needed = true;
  }

  // --from takes the first mark of a name and --to the last. Of many names, the earliest and the
  // latest stay.
  void choose_marks() {
    std::vector<NamedMark> named;
    named.reserve(marks_.size());
    for (const auto& [name, marks] : marks_) named.push_back(marks);
    std::ranges::sort(named, {}, &NamedMark::last);
    plan_.marks.resize(mark_collections_.size());
    for (size_t index = 0; index < named.size(); ++index) {
      if (named[index].first >= density_ / 4 && index + density_ / 2 < named.size()) continue;
      for (const size_t mark : {named[index].first, named[index].last}) {
        plan_.marks[mark] = true;
        need(mark_collections_[mark]);
      }
    }
  }

  void choose_dumps() {
    for (size_t index = 0; index < dumps_.size(); ++index) {
      const auto& [position, dump] = dumps_[index];
      if (index > 0 && index + density_ / 2 < dumps_.size() && dump.trigger != kPeakDumpReason) {
        continue;
      }
      plan_.dumps[position] = true;
      need(dump.collection);
    }
  }

  // A Progress record is read against what the latest collection left.
  void keep_collection_before_each_point() {
    size_t end = points_.size();
    for (size_t index = collections_.size(); index-- > 0;) {
      const size_t point = collections_[index].point;
      for (size_t later = point + 1; later < end; ++later) {
        if (plan_.points[later]) plan_.points[point] = true;
      }
      end = point;
    }
  }

  const size_t density_;
  ThinningPlan plan_;
  MappedVector<HistoryPoint> points_;
  MappedVector<HistoryPoint> readings_;
  MappedVector<Listed> collections_;
  bool has_survivors_ = false;
  std::optional<uint64_t> latest_collection_, latest_forced_;
  std::optional<size_t> latest_progress_, latest_parts_, latest_finalizing_;
  std::vector<CensusHead> censuses_;
  std::map<std::string, NamedMark> marks_;
  std::vector<std::optional<uint64_t>> mark_collections_;  // the latest before each
  std::vector<std::array<std::optional<uint64_t>, 2>>
      unloads_;                                 // its own, and the latest before it
  std::vector<std::pair<size_t, Dump>> dumps_;  // not replaced, with their positions
};

}  // namespace

ThinningPlan plan_thinning(const RecordSource& source, size_t density, size_t censuses) {
  Planner planner(density);
  source(planner);
  return planner.take(censuses);
}

}  // namespace heapbuddy
