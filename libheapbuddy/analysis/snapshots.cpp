#include "libheapbuddy/analysis/snapshots.h"

#include <fmt/core.h>

#include <algorithm>
#include <queue>
#include <tuple>

#include "libheapbuddy/analysis/caveats.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// The runtime, compiled code and assemblies add up to this much: for the C# compiler, 30 MB.
constexpr uint64_t kStartUpBytes = uint64_t{40} << 20;

constexpr Usage kNothing;

// Every measurement of the run, in order. A snapshot is built only for those that are kept.
struct Reading {
  uint64_t time_us;
  const Usage* usage;
  const Collection* latest;  // null before the first collection

  bool is_collection() const { return latest != nullptr && usage == &latest->after; }
};

std::vector<Reading> readings_of(const Profile& profile) {
  std::vector<Reading> readings = {{0, &kNothing, nullptr}};
  const auto add = [&](uint64_t time_us, const Usage& usage, const Collection* latest) {
    readings.push_back({std::max(time_us, readings.back().time_us), &usage, latest});
  };
  auto progress = profile.progress.begin();
  for (const Collection& collection : profile.collections) {
    for (; progress != profile.progress.end() && progress->time_us < collection.time_us;
         ++progress) {
      add(progress->time_us, progress->usage, readings.back().latest);
    }
    add(collection.time_us, collection.after, &collection);
  }
  for (; progress != profile.progress.end(); ++progress) {
    add(progress->time_us, progress->usage, readings.back().latest);
  }
  if (!profile.stopped_after) add(profile.time_us, profile.usage, readings.back().latest);
  return readings;
}

// Clears `kept` for as many as must go. Ties go by time, since many may share an allocation count.
void thin(const std::vector<Reading>& readings, const std::vector<bool>& is_protected,
          const SnapshotOptions& options, std::vector<bool>& kept) {
  std::vector<size_t> previous(readings.size());
  std::vector<size_t> next(readings.size());
  using Candidate = std::tuple<uint64_t, uint64_t, size_t>;
  const auto candidate = [&](size_t index) {
    const Reading& before = readings[previous[index]];
    const Reading& after = readings[next[index]];
    const uint64_t time = after.time_us - before.time_us;
    const uint64_t bytes = excess(after.usage->allocated_bytes, before.usage->allocated_bytes);
    return Candidate{options.axis == Axis::kTime ? time : bytes, time, index};
  };
  std::priority_queue<Candidate, std::vector<Candidate>, std::greater<>> queue;
  for (size_t index = 0; index < readings.size(); ++index) {
    previous[index] = index - 1;
    next[index] = index + 1;
    if (!is_protected[index]) queue.push(candidate(index));
  }
  for (size_t left = readings.size(); left > options.most && !queue.empty();) {
    const Candidate least = queue.top();
    queue.pop();
    const size_t index = std::get<2>(least);
    if (const Candidate current = candidate(index); current != least) {
      queue.push(current);  // a neighbour went, so it spans more now
      continue;
    }
    kept[index] = false;
    next[previous[index]] = next[index];
    previous[next[index]] = previous[index];
    --left;
  }
}

Snapshot snapshot_of(const Profile& profile, const Reading& reading) {
  const Usage& usage = *reading.usage;
  Snapshot snapshot;
  snapshot.time_us = reading.time_us;
  snapshot.allocated_bytes = usage.allocated_bytes;
  snapshot.live_bytes = reading.latest != nullptr ? reading.latest->after.live_bytes : 0;
  snapshot.new_bytes = excess(usage.live_bytes, snapshot.live_bytes);
  snapshot.overhead_bytes = excess(usage.heap_bytes, snapshot.live_bytes + snapshot.new_bytes);
  // A classic log starts at its first record, when there is a heap already.
  snapshot.knows_overhead =
      usage.heap_bytes != 0 || (&usage == &kNothing && profile.format.has_process);
  if (profile.format.has_process && usage.rss_bytes > 0) {
    snapshot.stack_bytes = usage.stack_bytes;
    snapshot.rss_bytes = usage.rss_bytes;
    snapshot.profiler_bytes = usage.profiler_bytes;
  }
  if (reading.latest != nullptr) snapshot.latest_gc = reading.latest->number;
  if (reading.is_collection()) snapshot.collection = reading.latest;
  return snapshot;
}

}  // namespace

std::vector<Snapshot> snapshots_of(const Profile& profile, const SnapshotOptions& options) {
  const std::vector<Reading> readings = readings_of(profile);
  const Collection* peak = profile.peak_collection();
  std::vector<uint64_t> dumped;
  for (const Dump& dump : profile.dumps) dumped.push_back(dump.collection);
  std::sort(dumped.begin(), dumped.end());
  const auto is_peak = [&](const Reading& one) {
    return one.is_collection() && one.latest == peak;
  };
  const auto is_requested = [&](const Reading& one) {
    return one.is_collection() &&
           std::binary_search(dumped.begin(), dumped.end(), one.latest->number);
  };

  std::vector<bool> is_protected;
  for (const Reading& one : readings) is_protected.push_back(is_peak(one) || is_requested(one));
  is_protected.front() = true;
  is_protected.back() = true;
  std::vector<bool> kept(readings.size(), true);
  thin(readings, is_protected, options, kept);

  std::vector<Snapshot> snapshots;
  size_t since_detailed = 0;
  for (size_t index = 0; index < readings.size(); ++index) {
    if (!kept[index]) continue;
    Snapshot snapshot = snapshot_of(profile, readings[index]);
    snapshot.is_peak = is_peak(readings[index]);
    snapshot.is_requested = is_requested(readings[index]);
    const bool is_due = ++since_detailed >= options.detailed_every;
    snapshot.is_detailed = (is_due || snapshot.is_peak || snapshot.is_requested) &&
                           snapshot.collection != nullptr && !snapshot.collection->deferred;
    if (snapshot.is_detailed) since_detailed = 0;
    snapshots.push_back(snapshot);
  }
  return snapshots;
}

bool ProcessGrowth::is_mostly_outside() const {
  return outside_bytes > kStartUpBytes && outside_bytes > heap_bytes + profiler_bytes;
}

std::optional<ProcessGrowth> process_growth(const Profile& profile) {
  if (!profile.format.has_process) return std::nullopt;
  const Usage* first = nullptr;
  ProcessGrowth growth;
  // Memory that the collector has released may stay resident, so its highest level counts.
  uint64_t heap_bytes = 0;
  uint64_t profiler_bytes = 0;
  for (const Reading& reading : readings_of(profile)) {
    const Usage& usage = *reading.usage;
    if (usage.rss_bytes == 0) continue;
    if (first == nullptr) first = &usage;
    heap_bytes = std::max(heap_bytes, excess(usage.heap_bytes, first->heap_bytes));
    profiler_bytes = std::max(profiler_bytes, excess(usage.profiler_bytes, first->profiler_bytes));
    if (const uint64_t rss = excess(usage.rss_bytes, first->rss_bytes); rss > growth.rss_bytes) {
      growth = {rss, heap_bytes, profiler_bytes, excess(rss, heap_bytes + profiler_bytes)};
    }
  }
  return first != nullptr ? std::optional(growth) : std::nullopt;
}

Value::Object snapshot_members(const Profile& profile, const Snapshot& snapshot, size_t index) {
  const Collection* collection = snapshot.collection;
  const Value mark = snapshot.is_peak        ? "peak"
                     : snapshot.is_requested ? "requested"
                     : snapshot.is_detailed  ? "detailed"
                                             : Value();
  return {{"snapshot", index},
          {"time_ms", milliseconds_of_us(snapshot.time_us)},
          {"allocated_bytes", profile.format.has_contexts ? snapshot.allocated_bytes : Value()},
          {"gc", collection != nullptr ? Value(collection->number) : Value()},
          {"kind", collection != nullptr ? kind_value(profile, *collection) : Value()},
          {"mark", mark},
          {"detailed", snapshot.is_detailed},
          {"peak", snapshot.is_peak},
          {"requested", snapshot.is_requested}};
}

Report graph_report(const Profile& profile, std::vector<Snapshot> snapshots) {
  Report report = start_report(profile);
  const std::optional<ProcessGrowth> growth = process_growth(profile);
  const Collection* peak = profile.peak_collection();
  append(
      report.fields,
      {{"command_line", unless_empty(profile.process.command_line)},
       {"peak_gc", peak != nullptr ? Value(peak->number) : Value()},
       {"peak_live_bytes", peak != nullptr ? Value(peak->after.live_bytes) : Value()},
       {"peak_includes_garbage",
        peak != nullptr ? Value(!profile.format.has_kinds || !peak->leaves_no_garbage()) : Value()},
       {"rss_growth_bytes", growth ? Value(growth->rss_bytes) : Value()},
       {"outside_heap_bytes", growth ? Value(growth->outside_bytes) : Value()},
       {"growth_outside_heap", growth ? Value(growth->is_mostly_outside()) : Value()}});
  if (growth && growth->is_mostly_outside()) {
    report.heading = fmt::format(
        "The growth is outside the managed heap: RSS rose by {}, the heap by {} and the profiler "
        "by {}. The other {} is native memory (AllocHGlobal, a C library, compiled code, thread "
        "stacks), which takes a native profiler to trace.",
        format_bytes(growth->rss_bytes), format_bytes(growth->heap_bytes),
        format_bytes(growth->profiler_bytes), format_bytes(growth->outside_bytes));
  }
  Table table;
  table.columns = {{"snapshot", ""},
                   {"time_ms", "Time", Unit::kMilliseconds},
                   {"allocated_bytes", ""},
                   {"gc", "GC", Unit::kPlain},
                   {"kind", "Kind", Unit::kPlain, 1},
                   {"mark", "Mark", Unit::kText},
                   {"live_bytes", "Live", Unit::kBytes},
                   {"new_bytes", ""},
                   {"overhead_bytes", "Overhead", Unit::kBytes},
                   {"heap_bytes", ""},
                   {"stack_bytes", "Stacks", Unit::kBytes},
                   {"rss_bytes", "RSS", Unit::kBytes},
                   {"profiler_bytes", ""}};
  table.noun = "snapshot";
  table.size = snapshots.size();
  table.row = [&profile, all = std::move(snapshots)](size_t index) {
    const Snapshot& snapshot = all[index];
    Value::Object row = snapshot_members(profile, snapshot, index);
    append(row, {{"live_bytes", snapshot.live_bytes},
                 {"new_bytes", snapshot.new_bytes},
                 {"overhead_bytes", snapshot.knows_overhead ? snapshot.overhead_bytes : Value()},
                 {"heap_bytes", snapshot.heap_value()},
                 {"stack_bytes", snapshot.stack_bytes},
                 {"rss_bytes", snapshot.rss_bytes},
                 {"profiler_bytes", snapshot.profiler_bytes}});
    return Value(std::move(row));
  };
  report.table = std::move(table);
  return report;
}

}  // namespace heapbuddy
