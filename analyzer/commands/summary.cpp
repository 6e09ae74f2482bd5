#include <fmt/core.h>
#include <fmt/format.h>

#include <string>

#include "analyzer/cli/reporting.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run/summary.h"

namespace heapbuddy {
namespace {

void write_summary(Page& page, const Report& report) {
  const Value fields(report.fields);
  const auto count = [](const Value& value) { return format_cell(value, Unit::kCount); };
  // A line is left out when the file, or its header, does not hold that figure.
  const auto line = [&](const char* label, const char* key, Unit unit,
                        const std::string& more = "") {
    if (fields[key].is_null()) return;
    page.line(fmt::format("{:>17}: {}{}", label, format_cell(fields[key], unit), more));
  };
  const auto aside = [&](const char* key, const char* pattern, Unit unit = Unit::kCount) {
    return fields[key].is_null()
               ? ""
               : fmt::format(fmt::runtime(pattern), format_cell(fields[key], unit));
  };
  line("Filename", "file", Unit::kText, aside("format", " ({}") + aside("state", ", {})"));
  line("Command", "command_line", Unit::kText);
  line("Runtime", "runtime_version", Unit::kText, aside("collector", ", {}"));
  line("Duration", "duration_ms", Unit::kMilliseconds);
  line("Allocated Bytes", "allocated_bytes", Unit::kBytes);
  line("Allocated Objects", "allocated_objects", Unit::kCount);
  line("Live Bytes", "live_bytes", Unit::kBytes);
  line("Live Objects", "live_objects", Unit::kCount);
  if (!fields["peak_live_bytes"].is_null()) {
    line("Peak Live Bytes", "peak_live_bytes", Unit::kBytes, " (" + describe_peak(fields) + ")");
  }
  line("Peak Reachable", "peak_lower_bytes", Unit::kBytes,
       aside("peak_upper_bytes", " to {}", Unit::kBytes));
  line("GCs", "gcs", Unit::kCount, aside("major_gcs", " ({} major)"));
  line("Resizes", "resizes", Unit::kCount);
  line("Final heap size", "heap_bytes", Unit::kBytes);
  line("Final RSS", "rss_bytes", Unit::kBytes,
       aside("profiler_bytes", " (the profiler holds about {})", Unit::kBytes));
  line("Peak RSS", "peak_rss_bytes", Unit::kBytes);
  if (const Value& parts = fields["memory_parts"]; !parts.is_null()) {
    const Value& reading = fields["memory_reading"];
    page.line(fmt::format("{:>17}: {} {}", "RSS by part",
                          format_cell(reading["rss_bytes"], Unit::kBytes),
                          reading["moment"].text()));
    for (const Value& part : parts.list()) {
      page.line(fmt::format("{:>18} {:>8} {}", "", format_cell(part["bytes"], Unit::kBytes),
                            part["part"].text()));
    }
  }
  line("Open Descriptors", "open_descriptors", Unit::kCount);
  line("Distinct Types", "types", Unit::kCount);
  line("Backtraces", "backtraces", Unit::kCount);
  if (const Value& unwind = fields["unwind"]; !unwind["fast"].is_null()) {
    page.line(fmt::format("{:>17}: {} fast, {} by Mono's walk, {} mismatched", "Stacks",
                          count(unwind["fast"]), count(unwind["fallback"]),
                          count(unwind["mismatches"])));
  }
  const auto line_if_any = [&](const char* label, const char* key, const char* more) {
    if (!fields[key].is_null() && fields[key].count() > 0) line(label, key, Unit::kCount, more);
  };
  line_if_any("Truncated", "truncated_objects", " objects had stacks past the depth limit");
  line_if_any("Overflow", "overflow_objects", " objects went past the max-contexts limit");
  line_if_any("Heap dumps", "dumps", "");
  if (!report.heading.empty()) {
    page.line();
    page.paragraph(report.heading);
  }
}

int run_summary(const Invocation& invocation) {
  invocation.refuse_together("header", "gc");
  const std::string path = log_path(invocation);
  present(invocation,
          invocation.has("header") ? header_report(path, *open_log(path))
                                   : summary_report(read_profile(invocation, path)),
          write_summary);
  return kExitDone;
}

const CommandRegistration kSummary({
    .name = "summary",
    .topic = Topic::kAllocations,
    .summary = "the run's totals, and how it ended",
    .operands = "[LOG]",
    .description = "What ran, how much it allocated, how much is live, and whether the log is "
                   "complete. This is the default command.",
    .options = Options{{"header", nullptr, "only the header's totals, at once for any size of log"},
                       kGcOption,
                       kCsvOption} +
               output_options(),
    .examples = {"out.log", "summary out.log --header --json"},
    .run = run_summary,
});

}  // namespace
}  // namespace heapbuddy
