#pragma once

#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/format/change_total.h"
#include "libheapbuddy/model/native_view.h"
#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/read/log_reader.h"

namespace heapbuddy {

// Watches a log being read. Each call comes after the Profile has taken the record in, and ids
// have been checked.
class ProfileObserver {
 public:
  virtual ~ProfileObserver() = default;

  virtual void on_change(const Profile& /*profile*/, const ContextChange& /*change*/) {}
  virtual void on_type_table_row(const Profile& /*profile*/, const TypeTableRow& /*row*/) {}
  virtual void on_survivors(const Profile& /*profile*/, const Survivors& /*survivors*/) {}
  // Unless it is `deferred`, the counters and the type table are now this collection's outcome.
  // Its reason is not known yet.
  virtual void on_collection(const Profile& /*profile*/, const Collection& /*collection*/) {}
  virtual void on_progress(const Profile& /*profile*/, const Progress& /*progress*/) {}
  virtual void on_object_event(const Profile& /*profile*/, const ObjectEvent& /*event*/) {}
  virtual void on_unload(const Profile& /*profile*/, const Unload& /*unload*/) {}
  // What changes next is the sum of many collections or moments.
  virtual void on_gap(const Profile& /*profile*/, const Gap& /*gap*/) {}
  // These two stop where the program was done.
  virtual void on_site_change(const Profile& /*profile*/, const SiteChange& /*change*/) {}
  virtual void on_resource_reading(const Profile& /*profile*/, const ResourceReading& /*reading*/) {
  }
};

// Builds a Profile from a log. Throws an Error for a file that cannot be read.
class ProfileReader : private RecordSink {
 public:
  explicit ProfileReader(const InputFile& file, ProfileObserver* observer = nullptr,
                         Heap heap = Heap::kManaged);

  // Reads what is there now, or up to the collection of that number. Call it again for more.
  void read(std::optional<uint64_t> stop_after = std::nullopt,
            const ProgressCallback& report_progress = {});

  // Reads until `is_done`, which is asked after each record.
  void read_until(const std::function<bool()>& is_done, const ProgressCallback& report_progress);

  void skip_censuses() { log_->skip_censuses(); }
  bool is_superseded() const { return log_->is_superseded(); }

  const Profile& profile() const& { return profile_; }
  Profile profile() && { return std::move(profile_); }

 private:
  void on_process(const Process& process) override { profile_.process = process; }
  void on_type(const TypeDefinition& type) override;
  void on_type_category(const TypeCategory& category) override;
  void on_method(const MethodDefinition& method) override { profile_.symbols.add(method); }
  void on_file(const FileDefinition& file) override { profile_.symbols.add(file); }
  void on_frame(const FrameDefinition& frame) override { profile_.symbols.add(frame); }
  void on_stack(const StackDefinition& stack) override { profile_.symbols.add(stack); }
  void on_context(const ContextDefinition& context) override;
  void on_changes(const Changes& changes) override;
  void on_change(const ContextChange& change) override;
  void on_type_table_row(const TypeTableRow& row) override;
  void on_survivors(const Survivors& survivors) override;
  void on_collection(const Collection& collection) override;
  void on_reason(const Reason& reason) override;
  void on_resize(const Resize& resize) override;
  void on_progress(const Progress& progress) override;
  void on_object_event(const ObjectEvent& event) override;
  void on_dump(const Dump& dump) override;
  void on_census(const CensusHead& head, Bytes body) override;
  void on_notice(const Notice& notice) override;
  void on_unload(const Unload& unload) override;
  void on_missing_lines(const MissingLines& missing) override;
  void on_resource_site(const ResourceSite& site) override;
  void on_site_stack(const SiteStack& stack) override;
  void on_site_change(const SiteChange& change) override;
  void on_resource_reading(const ResourceReading& reading) override;
  void on_resident_parts(const ResidentParts& parts) override;
  void on_finalizable_type(const FinalizableType& type) override {
    profile_.resources.add(type, profile_.symbols);
  }
  void on_mark(const Mark& mark) override;
  void on_gap(const Gap& gap) override;
  void on_omitted(const OmittedCollections& omitted) override;
  void on_end(const End& end) override;

  bool is_managed() const { return profile_.heap == Heap::kManaged; }
  void apply(const ContextChange& change);

  void set_usage(const Usage& usage);
  void advance_time(uint64_t time_us);
  LogState state(bool had_writer) const;

  std::unique_ptr<LogReader> log_;
  ProfileObserver* observer_;
  Profile profile_;
  uint64_t changes_epoch_ = 0;
  ChangeTotal change_total_;
  bool has_survivors_ = false;
  Gap gap_;
  std::optional<Ending> ending_;
  NativeView native_view_;
};

}  // namespace heapbuddy
