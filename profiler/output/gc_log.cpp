#include "profiler/output/gc_log.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/log/collection_costs.h"
#include "libheapbuddy/log/header.h"
#include "profiler/support/health.h"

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

bool holds_a_recording(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::array<uint8_t, kIdentityBytes> start{};
  return pread(file.descriptor(), start.data(), start.size(), 0) > 0 && identify(start);
}

}  // namespace

GcLog::GcLog(const std::string& destination) {
  if (destination == "stderr" || destination == "stdout") {
    descriptor_ = destination == "stderr" ? STDERR_FILENO : STDOUT_FILENO;
    return;
  }
  if (holds_a_recording(destination)) {
    throw Error("gclog: " + destination + " is a heap-buddy recording");
  }
  File file(
      open(destination.c_str(), O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC | O_NONBLOCK, 0600));
  if (!file) throw system_error("gclog: cannot write " + destination, errno);
  file_ = HeldFile(away_from_standard_streams(std::move(file)), destination);
  descriptor_ = file_.descriptor();
  style_ = destination.ends_with(".jsonl") ? Style::kJsonLines : Style::kTable;
}

void GcLog::on_collection(const Collection& collection) {
  waiting_.push_back({collection, {}});
  add_costs(total_, collection);
}

void GcLog::on_reason(const Reason& reason) {
  const auto row = std::find_if(waiting_.begin(), waiting_.end(),
                                [&](const Row& one) { return one.number == reason.collection; });
  if (row == waiting_.end()) return;
  row->reason = plain(reason.text);
  write_rows(std::find_if(waiting_.begin(), waiting_.end(),
                          [](const Row& one) { return one.reason.empty(); }) -
             waiting_.begin());
}

void GcLog::on_tick() {
  write_rows(std::count_if(waiting_.begin(), waiting_.end(),
                           [](const Row& row) { return row.has_waited; }));
  for (Row& row : waiting_) row.has_waited = true;
}

void GcLog::on_end(const End& /*end*/) {
  write_rows(waiting_.size());
  if (style_ == Style::kTable) write(table_line("TOTAL", total_, true));
}

void GcLog::write_rows(size_t count) {
  for (; count > 0; --count, waiting_.pop_front()) {
    const Row& row = waiting_.front();
    if (style_ == Style::kTable) {
      write(table_line(std::to_string(row.number), row, false));
    } else if (style_ == Style::kJsonLines) {
      write(json_line(row));
    } else {
      const char* about = process_.sample_bytes != 0 ? "~" : "";
      write("GC " + std::to_string(row.number) + " " + name_of(row.kind) +
            (row.reason.empty() ? "" : " (" + row.reason + ")") + ": pause " +
            format_milliseconds(static_cast<double>(row.pause_ns) / 1e6) + ", freed " + about +
            format_bytes(row.freed_bytes) + ", live " + about + format_bytes(row.after.live_bytes) +
            "\n");
    }
  }
}

std::string GcLog::table_line(const std::string& label, const Row& row, bool is_total) {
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

std::string GcLog::json_line(const Row& row) const {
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
  member("heap_bytes", std::to_string(row.after.heap_bytes));
  member("rss_bytes", std::to_string(row.after.rss_bytes));
  member("estimated", process_.sample_bytes != 0 ? "true" : "false");
  return "{" + json + "}\n";
}

void GcLog::write(const std::string& text) {
  if (descriptor_ < 0) return;
  const char* fault = style_ == Style::kShort ? nullptr : file_.fault();
  const int error = fault != nullptr ? 0 : write_all(descriptor_, bytes_of(text));
  if (fault == nullptr && error == 0) return;
  descriptor_ = -1;
  say(std::string("gclog stops here: ") + (fault != nullptr ? fault : std::strerror(error)));
}

}  // namespace heapbuddy
