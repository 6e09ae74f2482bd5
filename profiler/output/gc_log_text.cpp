#include "profiler/output/gc_log_text.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/log/collection_costs.h"

namespace heapbuddy {
namespace {

using Figure = std::optional<uint64_t>;

std::string milliseconds(Figure nanoseconds, const char* missing) {
  return nanoseconds ? format_decimal(static_cast<double>(*nanoseconds) / 1e6, 3) : missing;
}

std::string integer(Figure value, const char* missing) {
  return value ? std::to_string(*value) : missing;
}

// The figures that add up over collections, by their names in `gcstats --json`.
template <class Row, class Visit>
void for_each_amount(Row& row, Visit visit) {
  visit("heap_gained_bytes", row.heap_gained_bytes);
  visit("heap_released_bytes", row.heap_released_bytes);
  visit("freed_bytes", row.freed_bytes);
  visit("promoted_bytes", row.promoted_bytes);
  visit("pinned_objects", row.pinned_objects);
}

// Reasons are Mono's own few words, so nothing is lost by this, and they need no escaping.
std::string plain(std::string text) {
  std::erase_if(text, [](char letter) {
    return letter < ' ' || letter > '~' || letter == '"' || letter == '\\';
  });
  return text;
}

}  // namespace

std::string GcLogText::line_of(const Row& row) {
  add_costs(total_, row);
  const Row shown{row, plain(row.reason)};
  if (style_ == Style::kTable) return table_line(std::to_string(row.number), shown, false);
  return style_ == Style::kJsonLines ? json_line(shown) : short_line(shown);
}

std::string GcLogText::ending() {
  return style_ == Style::kTable ? table_line("TOTAL", total_, true) : "";
}

std::string GcLogText::short_line(const Row& row) const {
  const char* about = process_.sample_bytes != 0 ? "~" : "";
  return "GC " + std::to_string(row.number) + " " + name_of(row.kind) +
         (row.reason.empty() ? "" : " (" + row.reason + ")") + ": pause " +
         format_milliseconds(static_cast<double>(row.pause_ns) / 1e6) + ", freed " + about +
         format_bytes(row.freed_bytes) + ", live " + about + format_bytes(row.after.live_bytes) +
         (row.leaves_no_garbage() ? "\n" : " (garbage included)\n");
}

std::string GcLogText::table_line(const std::string& label, const Row& row, bool is_total) {
  std::string titles;
  std::string line;
  const auto cell = [&](const std::string& title, const std::string& text) {
    const size_t width = std::max<size_t>(title.size(), 9) + (line.empty() ? 0 : 2);
    titles += std::string(width - title.size(), ' ') + title;
    line += std::string(width - std::min(width - 1, text.size()), ' ') + text;
  };
  cell("gc", label);
  cell("time_ms", is_total ? "-" : milliseconds(row.time_us * 1000, ""));
  cell("kind", is_total ? "-" : name_of(row.kind));
  cell("pause_ms", milliseconds(row.pause_ns, ""));
  for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    cell(kPhaseNames[phase], milliseconds(row.phases_ns[phase], "n/a"));
  }
  cell("profiler_ms", milliseconds(row.profiler_ns, ""));
  for_each_amount(row,
                  [&](const char* name, Figure amount) { cell(name, integer(amount, "n/a")); });
  cell("live_bytes", is_total ? "-" : std::to_string(row.after.live_bytes));
  line += "  " + (is_total ? "-" : row.reason.empty() ? "n/a" : row.reason) + "\n";
  if (std::exchange(has_heading_, true)) return line;
  return "# pid " + std::to_string(process_.pid) + ": " + plain(process_.command_line) +
         (process_.sample_bytes != 0 ? " (sampled: freed, promoted and live bytes are estimates)\n"
                                     : "\n") +
         titles + "  reason\n" + line;
}

std::string GcLogText::json_line(const Row& row) const {
  std::string json;
  const auto member = [&](const std::string& name, const std::string& value) {
    json += (json.empty() || json.back() == '{' ? "\"" : ", \"") + name + "\": " + value;
  };
  member("pid", std::to_string(process_.pid));
  member("gc", std::to_string(row.number));
  member("time_ms", milliseconds(row.time_us * 1000, ""));
  member("unix_ms", std::to_string((process_.start_unix_us + row.time_us) / 1000));
  member("kind", std::string("\"") + name_of(row.kind) + "\"");
  member("reason", row.reason.empty() ? "null" : "\"" + row.reason + "\"");
  member("pause_ms", milliseconds(row.pause_ns, ""));
  member("profiler_ms", milliseconds(row.profiler_ns, ""));
  member("phases_ms", "{");
  for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    member(kPhaseNames[phase], milliseconds(row.phases_ns[phase], "null"));
  }
  json += "}";
  for_each_amount(row,
                  [&](const char* name, Figure amount) { member(name, integer(amount, "null")); });
  member("live_bytes", std::to_string(row.after.live_bytes));
  member("includes_garbage", row.leaves_no_garbage() ? "false" : "true");
  member("heap_bytes", std::to_string(row.after.heap_bytes));
  member("rss_bytes", std::to_string(row.after.rss_bytes));
  member("estimated", process_.sample_bytes != 0 ? "true" : "false");
  return "{" + json + "}\n";
}

}  // namespace heapbuddy
