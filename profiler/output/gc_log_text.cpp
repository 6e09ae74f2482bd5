#include "profiler/output/gc_log_text.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collection_costs.h"

namespace heapbuddy {
namespace {

using Figure = std::optional<uint64_t>;

std::string milliseconds(Figure nanoseconds, const char* missing) {
  return nanoseconds ? format_decimal(static_cast<double>(*nanoseconds) / 1e6, 3) : missing;
}

std::string format_cost(const Cost& cost, Figure figure, const char* missing) {
  if (cost.is_time()) return milliseconds(figure, missing);
  return figure ? std::to_string(*figure) : missing;
}

// Calls `visit(cost, figure)` for the costs that `gcstats` shows in its table.
template <class Visit>
void for_each_shown_cost(const Collection& row, Visit visit) {
  for_each_cost(
      [&](const Cost& cost, Figure figure) {
        if (*cost.title != '\0') visit(cost, figure);
      },
      row);
}

// Removes the characters that would need escaping. Mono's reasons have none of them.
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
  const char* about = process_.sampling ? "~" : "";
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
  for_each_shown_cost(row, [&](const Cost& cost, Figure figure) {
    cell(cost.key, format_cost(cost, figure, "n/a"));
  });
  cell("live_bytes", is_total ? "-" : std::to_string(row.after.live_bytes));
  line += "  " + (is_total ? "-" : row.reason.empty() ? "n/a" : row.reason) + "\n";
  if (std::exchange(has_heading_, true)) return line;
  return "# pid " + std::to_string(process_.pid) + ": " + plain(process_.command_line) +
         (process_.sampling ? " (sampled: freed, promoted and live bytes are estimates)\n" : "\n") +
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
  const auto add_costs_of = [&](Cost::Kind kind) {
    for_each_shown_cost(row, [&](const Cost& cost, Figure figure) {
      if (cost.kind == kind) member(cost.key, format_cost(cost, figure, "null"));
    });
  };
  add_costs_of(Cost::Kind::kTime);
  member(kPhasesKey, "{");
  add_costs_of(Cost::Kind::kPhaseTime);
  json += "}";
  add_costs_of(Cost::Kind::kBytes);
  add_costs_of(Cost::Kind::kCount);
  member("live_bytes", std::to_string(row.after.live_bytes));
  member("includes_garbage", row.leaves_no_garbage() ? "false" : "true");
  member("heap_bytes", std::to_string(row.after.heap_bytes));
  member("rss_bytes", std::to_string(row.after.rss_bytes));
  member("estimated", process_.sampling ? "true" : "false");
  return "{" + json + "}\n";
}

}  // namespace heapbuddy
