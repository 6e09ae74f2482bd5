#include "libheapbuddy/read/mlpd_reader.h"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>
#include <map>
#include <unordered_map>
#include <utility>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/read/file_reader.h"
#include "libheapbuddy/read/mlpd_calls.h"
#include "libheapbuddy/read/mlpd_heap_records.h"
#include "libheapbuddy/read/mlpd_pause.h"

namespace heapbuddy::mlpd {
namespace {

// Without allocations, each collection stands for a nursery of work.
constexpr Amount kNominalWork = {1 << 16, 4 << 20};
constexpr size_t kDefaultCallDepth = 100;
// The last buffer of a thread that has ended can come pauses late, and may name a type that other
// threads have used. A pause has two sync points.
constexpr uint64_t kSyncPointsToWait = 16;

bool asks_for_heapshots(const FileHeader& header) {
  return header.option("heapshot") || header.option("heapshot-on-shutdown");
}

bool asks_for_collections(const FileHeader& header) {
  const auto has = [&](const char* name) { return header.option(name).has_value(); };
  return !has("nogc") && (header.version == kOldestVersion || has("gc") || has("alloc") ||
                          has("legacy") || asks_for_heapshots(header));
}

class Reader final : public FileReader, private EventSink {
 public:
  explicit Reader(Input input)
      : FileReader(std::move(input)), file_(read_header(input_)), start_ns_(file_.start_ns) {
    format_.version = file_.version;
    format_.description = fmt::format("version {} file of Mono's log profiler", file_.version);
    format_.is_mlpd = true;
    format_.has_collections = is_following_ = asks_for_collections(file_);
    format_.has_allocations = false;
    settle_liveness();
    header_.pid = process_.pid = file_.pid;
    process_.start_unix_us = file_.start_unix_ms * 1000;
    process_.runtime_version = fmt::format("Mono on {} {}", file_.system, file_.processor);
    process_.options = file_.options;
    const std::string_view depth = file_.option("calldepth").value_or("");
    std::from_chars(depth.begin(), depth.end(), max_call_depth_);
  }

  bool read_next(RecordSink& sink) override {
    try {
      if (pause_.end_ns) {
        deliver_collection(sink);
      } else if (events_.read_buffer(input_)) {
        is_finished_ = false;
        if (const auto sync = std::exchange(sync_point_, {})) deliver_sync_point(*sync, sink);
      } else if (std::exchange(is_finished_, true)) {
        return false;
      } else {
        finish(sink);
      }
      return true;
    } catch (const FormatError& error) {
      throw input_.corrupt_record(error.what());
    }
  }

  // Without heapshots, following objects serves only to tell what the nursery freed and promoted.
  void skip_censuses() override {
    wants_censuses_ = false;
    is_following_ &= asks_for_heapshots(file_);
  }

  void read_heapshot(uint64_t number, DumpSink& sink, const ProgressCallback& report_progress) {
    wanted_ = {number, &sink};
    skip_censuses();
    while (heapshots_ < number) {
      if (!read_next(sink)) {
        throw Error(fmt::format("{}: there is no heapshot {}", input_.path(), number));
      }
      if (report_progress) report_progress(fraction_read());
    }
  }

 private:
  // ---- The events.

  void on_buffer(uint64_t thread, uint64_t time_ns) override {
    if (!start_ns_) start_ns_ = time_ns;
    thread_ = thread;
    calls_ = nullptr;
  }
  void on_sync_point(SyncPoint kind, uint64_t time_ns) override {
    sync_point_ = kind;
    latest_ns_ = std::max(latest_ns_, time_ns);
  }
  void on_counter(std::string_view name, uint64_t index) override {
    if (name == "Working Set") rss_counter_ = index;
  }
  void on_counter_change(uint64_t index, uint64_t difference) override {
    if (index == rss_counter_) rss_bytes_ += difference;
  }

  void on_image(uint64_t image, std::string_view path) override { symbols_.add_image(image, path); }
  void on_assembly(uint64_t image, std::string_view name) override {
    symbols_.add_assembly(image, name);
  }
  void on_class(uint64_t type, uint64_t image, std::string_view name) override {
    symbols_.add_class(type, image, name);
  }
  void on_vtable(uint64_t vtable, uint64_t domain, uint64_t type) override {
    symbols_.add_vtable(vtable, domain, type);
  }
  void on_method(uint64_t method, std::string_view name) override {
    symbols_.add_method(method, name);
  }
  // The first AppDomain is named after the program.
  void on_domain_name(std::string_view name) override {
    if (!process_.command_line.empty()) return;
    process_.command_line = name;
    is_process_delivered_ = false;
  }
  void on_domain_unload(uint64_t domain, uint64_t time_ns) override {
    unloading_.push_back(domain);
    unloads_.push_back({time_us_of(time_ns), examined_major_});
  }
  void on_thread(uint64_t thread, bool has_started) override {
    if ((thread_balances_[thread] += has_started ? 1 : -1) == 0) thread_balances_.erase(thread);
    has_threads_ = true;
    if (has_started) return;
    names_.forget_thread(thread);
    call_stacks_.erase(thread);
    calls_ = nullptr;
  }
  void on_thread_name(uint64_t thread, std::string_view name) override {
    names_.name_thread(thread, name);
  }

  CallStack& calls() { return *(calls_ != nullptr ? calls_ : calls_ = &call_stacks_[thread_]); }
  void on_enter(uint64_t method) override { calls().enter(method); }
  void on_leave(uint64_t method) override { calls().leave(method); }
  StackId stack_of(std::span<const uint64_t> methods) override {
    return symbols_.stack_of(methods);
  }

  void on_allocations(std::span<const Allocation> allocations) override {
    for (Allocation allocation : allocations) {
      if (allocation.stack == kNoStack) {
        allocation.stack = calls().stack(symbols_);
        if (calls().depth() > max_call_depth_) ++too_deep_objects_;
      }
      // A name that comes after an unload may be that of another type at the same address.
      if (!count_if_named(allocation, allocation.time_ns > unloaded_ns_)) {
        unnamed_.push_back({allocation, sync_points_ + kSyncPointsToWait});
      }
    }
    latest_ns_ = std::max(latest_ns_, allocations.back().time_ns);
  }

  // One that cannot wait for its type's name is counted without.
  bool count_if_named(const Allocation& allocation, bool can_wait) {
    const auto& [time_ns, vtable, address, bytes, stack] = allocation;
    std::optional<SiteId> site = symbols_.named_site_at(vtable, stack);
    if (!site && can_wait) return false;
    if (!site) site = symbols_.site_of(symbols_.vtable_at(vtable), stack);
    ledger_.count_allocation(*site, bytes);
    if (is_following_) tracker_.add(*site, address, bytes, time_ns);
    return true;
  }

  void on_gc_event(GcEvent event, bool is_major, uint64_t time_ns) override {
    format_.has_collections = true;
    pause_.add(event, is_major, time_ns);
    if (event == GcEvent::kStopped) {
      collecting_thread_ = thread_;
      pause_offset_ = input_.offset();
    }
    if (event == GcEvent::kStart && process_.collector.empty()) {
      process_.collector = pause_.is_boehms() ? kBoehmName : kSgenName;
      is_process_delivered_ = false;
    }
  }

  void on_resize(uint64_t heap_bytes, uint64_t time_ns) override {
    resizes_.push_back({time_us_of(time_ns), heap_bytes});
  }
  void on_move(uint64_t from, uint64_t to) override {
    if (is_following_ || file_.version < kVtableVersion) pause_.moves.add(from, to);
  }
  void on_root(Root root) override { pause_.add(root); }
  void on_root_region(uint64_t start, std::optional<RootRegion> region, uint64_t time_ns) override {
    names_.set_region(start, std::move(region), time_ns);
  }
  void on_heap_object(uint64_t address, uint64_t vtable, uint64_t bytes) override {
    pause_.heapshot.add_object(address, symbols_.vtable_at(vtable), bytes);
  }
  void on_reference(uint64_t offset, uint64_t target) override {
    if (wants_censuses_ || (wanted_ && wanted_->number == heapshots_ + 1)) {
      pause_.heapshot.add_reference(offset, target);
    }
  }
  void on_heapshot_end(uint64_t time_ns) override { pause_.heapshot_end_ns = time_ns; }

  // ---- The records.

  uint64_t time_us_of(uint64_t time_ns) const { return excess(time_ns, *start_ns_) / 1000; }

  Usage usage() const {
    Usage usage = ledger_.usage();
    if (!format_.has_allocations) {
      usage.allocated_objects = ledger_.epoch() * kNominalWork.objects;
      usage.allocated_bytes = ledger_.epoch() * kNominalWork.bytes;
    }
    usage.heap_bytes = heap_bytes_;
    usage.rss_bytes = rss_bytes_;
    return usage;
  }

  void settle_liveness() {
    const bool follows = is_following_ && format_.has_allocations;
    format_.liveness = heapshots_ > 0 ? (follows ? Liveness::kFollowed : Liveness::kAtHeapshots)
                                      : (follows ? Liveness::kInNursery : Liveness::kUnknown);
  }

  void deliver_allocations(RecordSink& sink) {
    if (!std::exchange(is_process_delivered_, true)) sink.on_process(process_);
    ++sync_points_;
    std::erase_if(unnamed_, [&](const Unnamed& one) {
      return count_if_named(one.allocation,
                            sync_points_ < one.deadline && !is_finished_ && unloading_.empty());
    });
    symbols_.define(sink);
    tracker_.date_births(latest_ns_);
    ledger_.deliver_changes(sink);
    format_.has_allocations = ledger_.usage().allocated_objects != 0;
    settle_liveness();
  }

  void deliver_resizes(RecordSink& sink) {
    for (Resize resize : std::exchange(resizes_, {})) {
      resize.live_objects = ledger_.usage().live_objects;
      resize.live_bytes = ledger_.usage().live_bytes;
      sink.on_resize(resize);
    }
  }

  void deliver_sync_point(SyncPoint kind, RecordSink& sink) {
    deliver_allocations(sink);
    if (!resizes_.empty()) heap_bytes_ = resizes_.back().heap_bytes;
    if (kind == SyncPoint::kWorldRestarting && pause_.collections() > 0) {
      pause_.end_ns = latest_ns_;
      return;
    }
    deliver_resizes(sink);
    if (kind == SyncPoint::kPeriodic) sink.on_progress({time_us_of(latest_ns_), usage()});
    if (kind != SyncPoint::kWorldRestarting) return;
    // Mono frees an AppDomain in a pause without a collection.
    if (!unloading_.empty()) unloaded_ns_ = latest_ns_;
    for (const uint64_t domain : std::exchange(unloading_, {})) symbols_.forget_domain(domain);
    end_pause();
  }

  void end_pause() {
    pause_ = {};
    next_collection_ = 0;
  }

  // Returns the promoted bytes.
  std::optional<uint64_t> follow_moves() {
    if (file_.version < kVtableVersion) {
      for (Root& root : pause_.roots) root.object = pause_.moves.follow(root.object);
    }
    // SGen's first collection moves what the runtime made as it started.
    const bool lacks_moves = ledger_.epoch() == 0 && pause_.moves.size() == 0;
    // A program can trigger heapshots that the options do not announce. Such a file must read the
    // same after skip_censuses().
    if (lacks_moves || (pause_.has_heapshot() && !asks_for_heapshots(file_))) {
      is_following_ = false;
      tracker_.drop_all();
    }
    if (!is_following_ || !format_.has_allocations) return std::nullopt;
    return tracker_.collect(pause_.moves, pause_.has_major(), pause_.roots, pause_.heapshot);
  }

  // The nursery's dead count for the first collection of a pause, and the heapshot for its last.
  void deliver_collection(RecordSink& sink) {
    const size_t index = next_collection_++;
    const bool is_last = next_collection_ == pause_.collections();
    const bool has_heapshot = is_last && pause_.has_heapshot();
    const Usage before = ledger_.usage();

    Collection collection = pause_.collection(index, *start_ns_);
    collection.number = ledger_.epoch();
    const std::optional<uint64_t> promoted_bytes = index == 0 ? follow_moves() : 0;
    const bool is_followed = is_following_ && format_.has_allocations;
    if (is_followed) collection.promoted_bytes = promoted_bytes;
    const bool is_major = collection.kind == CollectionKind::kMajor;
    collection.deferred = !has_heapshot && (is_major || !is_followed);
    if (has_heapshot) {
      tracker_.match(pause_.heapshot);
      symbols_.define(sink);
      ++heapshots_;
    } else if (is_major) {
      tracker_.drop_overwritten();
    }
    settle_liveness();

    ledger_.close_epoch(sink);
    collection.after = usage();
    collection.freed_objects = excess(before.live_objects, collection.after.live_objects);
    collection.freed_bytes = excess(before.live_bytes, collection.after.live_bytes);
    collection.heap_gained_bytes = excess(heap_bytes_, heap_bytes_at_collection_);
    collection.heap_released_bytes = excess(heap_bytes_at_collection_, heap_bytes_);
    heap_bytes_at_collection_ = heap_bytes_;
    if (has_heapshot && wants_censuses_) deliver_survivors(sink);
    deliver_resizes(sink);
    sink.on_collection(collection);
    // The log profiler makes the finalizer thread collect when it wants a heapshot.
    if (has_heapshot && names_.thread_name(collecting_thread_) == "Finalizer") {
      sink.on_reason({collection.number, "snapshot"});
    }
    if (has_heapshot) deliver_heapshot(collection, sink);
    if (is_major) {
      examined_major_ = has_heapshot ? std::optional(collection.number) : std::nullopt;
      for (const Unload& unload : std::exchange(unloads_, {})) sink.on_unload(unload);
    }
    last_kind_ = collection.kind;
    if (!is_last) return;
    if (is_followed) tracker_.end_pause(pause_.stopped_ns(), std::move(pause_.moves), has_heapshot);
    end_pause();
  }

  void deliver_survivors(RecordSink& sink) const {
    MappedMap<Amount> amounts;
    for (const Heapshot::Object& object : pause_.heapshot.objects) {
      if (object.site == Heapshot::kNoSite) continue;
      amounts[(uint64_t{object.site} + 1) << 8 | object.age_band] += {1, object.bytes};
    }
    amounts.for_each([&](uint64_t key, Amount amount) {
      sink.on_survivors({symbols_.context_of((key >> 8) - 1), static_cast<uint8_t>(key),
                         amount.objects, amount.bytes});
    });
  }

  void deliver_heapshot(const Collection& collection, RecordSink& sink) {
    latest_heapshot_ = collection.number;
    sink.on_dump({heapshots_, collection.number, collection.time_us,
                  input_.offset() - pause_offset_, collection.profiler_ns / 1000,
                  kHeapshotTrigger});
    const bool is_wanted = wanted_ && wanted_->number == heapshots_;
    if (!is_wanted && !wants_censuses_) return;
    pause_.heapshot.resolve();
    names_.learn_types(pause_.heapshot);
    is_wanted ? deliver_dump(collection, *wanted_->sink) : deliver_census(collection, sink);
  }

  void deliver_census(const Collection& collection, RecordSink& sink) {
    // Censuses must be in order of time, whatever a damaged file says.
    census_us_ = std::max(census_us_, collection.time_us);
    CensusHead head;
    head.collection = collection.number;
    head.time_us = census_us_;
    head.allocated_bytes = collection.after.allocated_bytes;
    if (names_.thread_name(collecting_thread_) == "Domain unloader" && unloads_.empty()) {
      head.trigger = CensusTrigger::kUnload;
    }
    const PackedCensus census =
        census_of(pause_.heapshot, pause_.roots, names_, head, known_paths_);
    known_paths_ = Census(census).sorted_keys();
    sink.on_census(census.head(), census.body());
  }

  void deliver_dump(const Collection& collection, DumpSink& sink) {
    sink.on_start({true, process_.pid, process_.start_unix_us, heapshots_},
                  {kHeapshotTrigger, false, false, file_.pointer_bytes});
    deliver_objects(pause_.heapshot, pause_.roots, names_, sink);
    sink.on_dump_end({collection.number, collection.time_us, pause_.heapshot.objects.size()});
  }

  // The file has no mark for its end. As Mono shuts down, the profiler ends every thread.
  bool has_shut_down() {
    return has_threads_ && input_.peek(1).empty() &&
           std::ranges::none_of(thread_balances_, [](const auto& one) { return one.second > 0; });
  }

  void finish(RecordSink& sink) {
    if (!start_ns_) start_ns_ = 0;
    deliver_allocations(sink);
    const uint64_t time_us = time_us_of(latest_ns_);
    for (const Unload& unload : std::exchange(unloads_, {})) sink.on_unload(unload);
    sink.on_progress({time_us, usage()});
    if (const uint64_t objects = std::exchange(too_deep_objects_, 0); objects != 0) {
      sink.on_notice(
          {time_us, fmt::format("The backtraces of up to {} lack their innermost frames; "
                                "leave out the option calls, or raise calldepth=",
                                count_of(objects, "object"))});
    }
    if (!has_shut_down()) return;
    if (last_kind_ == CollectionKind::kMajor) {
      sink.on_reason({ledger_.epoch() - 1, kShutdownReason});
    }
    if (latest_heapshot_ && file_.option("heapshot-on-shutdown")) {
      sink.on_reason({std::min(*latest_heapshot_, excess(ledger_.epoch(), 2)), kExitDumpReason});
    }
    sink.on_end({time_us, Ending::kShutdown});
  }

  struct WantedHeapshot {
    uint64_t number;
    DumpSink* sink;
  };

  struct Unnamed {
    Allocation allocation;
    uint64_t deadline;  // in sync points
  };

  const FileHeader file_;
  EventReader events_{file_, *this};
  SymbolTable symbols_{file_};
  HeapNames names_{file_, symbols_};
  Ledger ledger_{symbols_};
  ObjectTracker tracker_{symbols_, ledger_};
  std::optional<WantedHeapshot> wanted_;
  bool wants_censuses_ = true;

  Process process_;
  bool is_process_delivered_ = false;
  bool is_following_ = false;
  bool is_finished_ = false;
  std::optional<uint64_t> start_ns_;
  uint64_t latest_ns_ = 0;
  std::optional<SyncPoint> sync_point_;  // that ended the buffer
  uint64_t sync_points_ = 0;
  uint64_t unloaded_ns_ = 0;
  std::vector<Unnamed> unnamed_;

  uint64_t thread_ = 0;  // whose buffer is being read
  bool has_threads_ = false;
  std::map<uint64_t, int64_t> thread_balances_;  // starts less ends
  std::unordered_map<uint64_t, CallStack> call_stacks_;
  CallStack* calls_ = nullptr;
  size_t max_call_depth_ = kDefaultCallDepth;
  uint64_t too_deep_objects_ = 0;

  Pause pause_;
  uint64_t collecting_thread_ = 0;
  uint64_t pause_offset_ = 0;
  size_t next_collection_ = 0;  // of the pause
  CollectionKind last_kind_ = CollectionKind::kMinor;
  std::optional<uint64_t> examined_major_;  // the latest major, if it had a heapshot
  std::vector<uint64_t> unloading_;
  std::vector<Unload> unloads_;  // until the major that finds their objects gone

  std::vector<Resize> resizes_;
  uint64_t heap_bytes_ = 0;
  uint64_t heap_bytes_at_collection_ = 0;
  uint64_t rss_counter_ = 0;
  uint64_t rss_bytes_ = 0;

  uint64_t heapshots_ = 0;
  std::optional<uint64_t> latest_heapshot_;  // its collection
  uint64_t census_us_ = 0;
  std::vector<uint64_t> known_paths_;
};

}  // namespace

bool is_mlpd(Input& input) { return text_of(input.peek(kMagic.size())) == kMagic; }

std::unique_ptr<LogReader> open_log(Input input) {
  return std::make_unique<Reader>(std::move(input));
}

void read_heapshot(const InputFile& file, uint64_t number, DumpSink& sink,
                   const ProgressCallback& report_progress) {
  std::make_unique<Reader>(Input(file))->read_heapshot(number, sink, report_progress);
}

}  // namespace heapbuddy::mlpd
