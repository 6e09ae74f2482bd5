#include "libheapbuddy/analysis/run/graph_points.h"

#include <fmt/core.h>

#include <algorithm>
#include <functional>
#include <queue>
#include <tuple>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// The runtime, compiled code and assemblies add up to this much: for the C# compiler, 30 MB.
constexpr uint64_t kStartUpBytes = uint64_t{40} << 20;

constexpr Usage kNothing;

// Every measurement of the run, in order. A point is built only for those that are kept.
struct Measurement {
  uint64_t time_us;
  const Usage* usage;
  const Collection* latest;  // null before the first collection

  bool is_collection() const { return latest != nullptr && usage == &latest->after; }
};

std::vector<Measurement> readings_of(const Profile& profile) {
  std::vector<Measurement> readings = {{0, &kNothing, nullptr}};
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

// Clears `kept` for the readings that span the least, until few enough remain. Ties are broken by
// time, since many readings may share an allocation count.
void thin(const std::vector<Measurement>& readings, const std::vector<bool>& is_protected,
          const GraphOptions& options, std::vector<bool>& kept) {
  std::vector<size_t> previous(readings.size());
  std::vector<size_t> next(readings.size());
  using Candidate = std::tuple<uint64_t, uint64_t, size_t>;
  const auto candidate = [&](size_t index) {
    const Measurement& before = readings[previous[index]];
    const Measurement& after = readings[next[index]];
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
  for (size_t left = readings.size(); left > options.max && !queue.empty();) {
    const Candidate min = queue.top();
    queue.pop();
    const size_t index = std::get<2>(min);
    if (const Candidate current = candidate(index); current != min) {
      queue.push(current);  // a neighbour went, so it spans more now
      continue;
    }
    kept[index] = false;
    next[previous[index]] = next[index];
    previous[next[index]] = previous[index];
    --left;
  }
}

GraphPoint point_of(const Profile& profile, const Measurement& reading) {
  const Usage& usage = *reading.usage;
  GraphPoint point;
  point.time_us = reading.time_us;
  point.allocated_bytes = usage.allocated_bytes;
  point.live_bytes = reading.latest != nullptr ? reading.latest->after.live_bytes : 0;
  point.new_bytes = excess(usage.live_bytes, point.live_bytes);
  point.overhead_bytes = excess(usage.heap_bytes, point.live_bytes + point.new_bytes);
  // A classic log starts at its first record, when there is a heap already.
  point.knows_overhead =
      usage.heap_bytes != 0 || (&usage == &kNothing && profile.format.has_process);
  if (profile.format.has_process && usage.rss_bytes > 0) {
    point.rss_bytes = usage.rss_bytes;
  }
  if (profile.format.is_from_module() && usage.rss_bytes > 0) {
    point.stack_bytes = usage.stack_bytes;
    point.profiler_bytes = usage.profiler_bytes;
  }
  if (reading.latest != nullptr) point.latest_gc = reading.latest->number;
  if (reading.is_collection()) point.collection = reading.latest;
  return point;
}

}  // namespace

std::vector<GraphPoint> graph_points_of(const Profile& profile, const GraphOptions& options) {
  std::vector<Measurement> readings = readings_of(profile);
  if (profile.format.liveness == Liveness::kAtHeapshots) {
    std::erase_if(readings, [](const Measurement& one) {
      return one.usage != &kNothing && (!one.is_collection() || one.latest->deferred);
    });
  }
  const Collection* peak = profile.peak_collection();
  std::vector<uint64_t> dumped;
  for (const Dump& dump : profile.dumps) dumped.push_back(dump.collection);
  std::sort(dumped.begin(), dumped.end());
  const auto is_peak = [&](const Measurement& one) {
    return one.is_collection() && one.latest == peak;
  };
  const auto is_requested = [&](const Measurement& one) {
    return one.is_collection() &&
           std::binary_search(dumped.begin(), dumped.end(), one.latest->number);
  };

  std::vector<bool> is_protected;
  for (const Measurement& one : readings) is_protected.push_back(is_peak(one) || is_requested(one));
  is_protected.front() = true;
  is_protected.back() = true;
  // Marks may be thousands, so their points are thinned too, and the nearest earlier one stands in.
  std::vector<bool> kept(readings.size(), true);
  thin(readings, is_protected, options, kept);

  std::vector<GraphPoint> points;
  size_t since_detailed = 0;
  for (size_t index = 0; index < readings.size(); ++index) {
    if (!kept[index]) continue;
    GraphPoint point = point_of(profile, readings[index]);
    point.is_peak = is_peak(readings[index]);
    point.is_requested = is_requested(readings[index]);
    const bool is_due = ++since_detailed >= options.detailed_every;
    point.is_detailed = (is_due || point.is_peak || point.is_requested) &&
                        point.collection != nullptr && !point.collection->deferred;
    if (point.is_detailed) since_detailed = 0;
    points.push_back(point);
  }
  for (const Mark& mark : profile.marks) {
    std::prev(std::ranges::upper_bound(points, mark.time_us, {}, &GraphPoint::time_us))->is_marked =
        true;
  }
  return points;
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
  for (const Measurement& reading : readings_of(profile)) {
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

}  // namespace heapbuddy
