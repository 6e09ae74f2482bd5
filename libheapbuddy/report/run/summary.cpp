#include "libheapbuddy/report/run/summary.h"

#include <algorithm>
#include <array>
#include <vector>

#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/analysis/run/peak.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/run/memory.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

Value percent_of(Sampling sampling) {
  return sampling.is_by_time() ? Value(100 * sampling.time_share()) : Value();
}

Value if_known(uint64_t total) { return total == kUnknownTotal ? Value() : Value(total); }

// The run's highest live figure, which may count garbage: "peak_live_bytes", "peak_at_end" and
// "peak_includes_garbage"; "peak_gc" is the collection that left the most. Then the bounds on what
// was truly reachable: "peak_lower_bytes" and "peak_upper_bytes".
Value::Object peak_members(const Profile& profile) {
  const Bounds peak = peak_bounds_of(profile);
  const Collection* const highest = profile.peak_collection();
  const uint64_t bytes = (profile.peaks_at_end() ? profile.usage : highest->after).live_bytes;
  const bool is_bounded =
      !profile.impossible_usage && profile.format.liveness == Liveness::kFollowed;
  return {{"peak_live_bytes",
           if_live(profile, highest != nullptr || bytes != 0 ? Value(bytes) : Value())},
          {"peak_gc", if_live(profile, highest != nullptr ? Value(highest->number) : Value())},
          {"peak_at_end", profile.peaks_at_end()},
          {"peak_includes_garbage",
           bytes > peak.at_least && profile.format.liveness != Liveness::kAtHeapshots},
          {"peak_lower_bytes", is_bounded ? Value(peak.at_least) : Value()},
          {"peak_upper_bytes", is_bounded ? Value(peak.at_most) : Value()}};
}

Value::Object context_members(const Profile& profile) {
  std::vector<bool> seen_types(profile.symbols.type_count());
  uint64_t backtraces = 0;
  std::array<uint64_t, kFirstStack> objects_by_root{};
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const uint64_t objects = profile.accountants[context].allocated_objects();
    if (objects == 0) continue;
    const auto [type, stack] = profile.symbols.context(context);
    seen_types[type] = true;
    ++backtraces;
    objects_by_root[profile.symbols.root_of(stack)] += objects;
  }
  return {
      {"types", if_allocations(profile, std::count(seen_types.begin(), seen_types.end(), true))},
      {"backtraces", if_allocations(profile, backtraces)},
      {"truncated_objects", objects_by_root[kTruncatedStack]},
      {"overflow_objects", objects_by_root[kOverflowStack]}};
}

// With native=on the module's resident pages are measured. Otherwise only the sizes of its largest
// tables are known.
uint64_t profiler_bytes_of(const Profile& profile) {
  return profile.resources.samples.empty()
             ? profile.usage.profiler_bytes
             : memory_over_time(profile).back().bytes_of(kProfilerPart);
}

Value::Object process_members(const Profile& profile) {
  const Process& process = profile.process;
  const auto if_recorded = [&](uint64_t value) {
    return profile.format.is_from_module() ? Value(value) : Value();
  };
  // These counts are written on a timer, so they do not hold for the moment of a collection.
  const auto if_current = [&](uint64_t count) {
    return profile.stopped_after ? Value() : if_recorded(count);
  };
  const Progress latest = profile.progress.empty() ? Progress{} : profile.progress.back();
  return {{"command_line", unless_empty(process.command_line)},
          {"pid", profile.format.has_process ? Value(process.pid) : Value()},
          {"start_unix_us", process.start_unix_us},
          {"runtime_version", unless_empty(process.runtime_version)},
          {"collector", unless_empty(process.collector)},
          {"options", process.options},
          {"sample_bytes", process.sampling.bytes()},
          {"sample_percent", percent_of(process.sampling)},
          {"rss_bytes", profile.format.is_mlpd ? unless_zero(profile.usage.rss_bytes)
                                               : if_recorded(profile.usage.rss_bytes)},
          {"profiler_bytes", if_recorded(profiler_bytes_of(profile))},
          {"peak_rss_bytes", if_recorded(peak_rss_of(profile))},
          {"memory_parts", memory_rows(profile)},
          {"dumps", profile.dumps.size()},
          {"unwind", Value::Object{{"fast", if_current(latest.fast_unwinds)},
                                   {"fallback", if_current(latest.fallback_unwinds)},
                                   {"mismatches", if_current(latest.unwind_mismatches)}}}};
}

}  // namespace

Report summary_report(const Profile& profile) {
  require_contexts(profile, "summary");
  Report report = start_report(profile);
  append(report.fields,
         {{"file", profile.path},
          {"format_version", profile.format.version},
          {"format", profile.format.description},
          {"state", name_of(profile.state)},
          {"duration_ms", milliseconds_of_us(profile.time_us)},
          {"allocated_objects", if_allocations(profile, profile.usage.allocated_objects)},
          {"allocated_bytes", if_allocations(profile, profile.usage.allocated_bytes)},
          {"live_objects", if_live(profile, profile.usage.live_objects)},
          {"live_bytes", if_live(profile, profile.usage.live_bytes)}});
  append(report.fields, peak_members(profile));
  const auto if_collections = [&](uint64_t count) {
    return profile.format.has_collections ? Value(count) : Value();
  };
  append(
      report.fields,
      {{"gcs", if_collections(profile.epoch)},
       {"major_gcs", profile.format.has_kinds ? if_collections(profile.totals.majors()) : Value()},
       {"resizes",
        profile.format.is_mlpd ? unless_zero(profile.totals.resizes) : profile.totals.resizes},
       {"heap_bytes", unless_zero(profile.usage.heap_bytes)}});
  append(report.fields, moment_members(profile));
  append(report.fields, context_members(profile));
  append(report.fields, process_members(profile));
  append(report.fields, descriptor_members(profile));
  report.fields.push_back({"memory_reading", memory_reading(profile)});
  if (profile.format.has_live()) {
    report.heading = "Live figures are " + describe_moment(profile) + ".";
  }
  return report;
}

std::string describe_peak(const Value& summary) {
  std::string when = summary["peak_at_end"].truth() || summary["peak_gc"].is_null()
                         ? "at the end"
                         : "collection " + std::to_string(summary["peak_gc"].count());
  if (summary["peak_includes_garbage"].truth() && !summary["peak_lower_bytes"].is_null()) {
    when += ", with up to " +
            format_bytes(summary["peak_live_bytes"].count() - summary["peak_lower_bytes"].count()) +
            " of garbage";
  }
  return when;
}

Report header_report(const std::string& path, const LogReader& log) {
  if (log.format().is_mlpd) {
    throw Error(path + ": the header of the log profiler's file has no totals; leave out --header");
  }
  const Header& header = log.header();
  const Sampling sampling{header.sampling};
  Report report;
  report.fields = {{"complete", header.clean_exit},
                   {"estimated", bool{sampling}},
                   {"file", path},
                   {"format_version", log.format().version},
                   {"allocated_objects", if_known(header.allocated_objects)},
                   {"allocated_bytes", if_known(header.allocated_bytes)},
                   {"gcs", if_known(header.gcs)},
                   {"resizes", if_known(header.resizes)},
                   {"types", if_known(header.types)},
                   {"backtraces", if_known(header.contexts)}};
  if (!log.format().is_classic()) {
    append(report.fields, {{"live_objects", header.live_objects},
                           {"live_bytes", header.live_bytes},
                           {"duration_ms", milliseconds_of_us(header.time_us)},
                           {"pid", header.pid},
                           {"sample_bytes", sampling.bytes()},
                           {"sample_percent", percent_of(sampling)}});
  }
  if (!header.clean_exit) {
    report.notes.emplace_back(
        log.has_writer() ? "The log is incomplete: it is still being written."
                         : "The log is incomplete: the program did not shut down cleanly.");
  }
  if (sampling) report.notes.push_back(sampling_caveat(sampling));
  return report;
}

}  // namespace heapbuddy
