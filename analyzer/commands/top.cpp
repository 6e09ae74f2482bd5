#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "analyzer/top/dashboard.h"
#include "analyzer/top/follower.h"
#include "libheapbuddy/analysis/run/recent_activity.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/run/activity.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kWidthWithoutTerminal = 120;

class LiveView {
 public:
  LiveView(Follower& follower, ActivityQuery query)
      : follower_(follower), query_(std::move(query)) {}

  void run(std::chrono::nanoseconds interval) {
    Clock::time_point next_read = Clock::now() + interval;
    while (true) {
      draw();
      const bool is_following = follower_.is_running() && !paused_;
      const Screen::Input input = screen_.wait(is_following ? next_read - Clock::now() : 1h);
      if (input.closed || input.keys.find('q') != std::string::npos) return;
      for (const char key : input.keys) press(key);
      if (!paused_ && Clock::now() >= next_read) {
        follower_.catch_up();
        next_read = Clock::now() + interval;
      }
    }
  }

 private:
  void press(char key) {
    switch (key) {
      case 's':
      case '\t': query_.by_site = !query_.by_site; break;
      case 'l': query_.selection.sort = "live"; break;
      case 'g': query_.selection.sort = "growth"; break;
      case 'r': query_.selection.sort = "rate"; break;
      case 't': query_.selection.sort = "total"; break;
      case 'm': query_.charging.mine = !query_.charging.mine; break;
      case 'p':
      case ' ': paused_ = !paused_; break;
      default: break;
    }
  }

  void draw() const {
    const auto [columns, rows] = screen_.size();
    ActivityQuery query = query_;
    query.selection.limit = std::min(query.selection.limit, rows);
    Report report = follower_.report(query);
    // The first note would say that the log is still being written, as the title does.
    if (follower_.is_running()) report.notes.erase(report.notes.begin());
    const std::string sort = Value(report.fields)["sort"].text();
    std::vector<ScreenLine> lines = dashboard_lines(report, {columns, rows - 1});
    lines.resize(rows - 1);
    lines.push_back(key_line({{"q", "quit"},
                              {"s", query.by_site ? "types" : "sites"},
                              {"l", "live", sort == "live_bytes"},
                              {"g", "growth", sort == "growth_bytes"},
                              {"r", "rate", sort == "allocated_bytes_per_second"},
                              {"t", "total", sort == "allocated_bytes"},
                              {"m", "my code", query.charging.mine},
                              {"p", paused_ ? "paused" : "pause", paused_}}));
    screen_.draw(lines);
  }

  Follower& follower_;
  ActivityQuery query_;
  bool paused_ = false;
  Screen screen_;
};

void write_once(Page& page, const Report& report) {
  Report without_notes = report;
  without_notes.notes.clear();
  const size_t columns = page.width() == kUnlimitedWidth ? kWidthWithoutTerminal : page.width();
  for (const ScreenLine& line : dashboard_lines(without_notes, {columns, SIZE_MAX})) {
    std::string text;
    for (const Span& span : fitted_line(line, columns)) text += span.text;
    page.unfitted_line(text);
  }
}

std::chrono::nanoseconds duration_option(const Invocation& invocation, const char* name,
                                         std::chrono::nanoseconds usual) {
  const std::chrono::nanoseconds time = invocation.parsed(name, parse_duration).value_or(usual);
  if (time < 10ms || time > 24h) {
    throw Error("--" + std::string(name) + ": the time must be from 10ms to 24h");
  }
  return time;
}

int run_top(const Invocation& invocation) {
  const bool is_live = Screen::is_available() && !invocation.has("once") && !invocation.has("json");
  const std::string by = ascii_lower(invocation.value("by").value_or("type"));
  if (by != "type" && by != "site") throw Error("--by: '" + by + "' is not type or site");
  const ActivityQuery query = {by == "site",
                               selection_of(invocation, is_live ? SIZE_MAX : kDefaultTextRows),
                               charging_of(invocation)};
  const std::chrono::nanoseconds interval = duration_option(invocation, "interval", 1s);
  Follower follower(log_path(invocation), duration_option(invocation, "window", 10s),
                    query.charging);
  if (is_live) {
    LiveView(follower, query).run(interval);
  } else {
    present(invocation, follower.report(query), write_once);
  }
  return kExitDone;
}

const CommandRegistration kTop({
    .name = "top",
    .topic = Topic::kShare,
    .summary = "watch a running program's memory in the terminal",
    .operands = "[LOG]",
    .description =
        "Follows a log as it is written: the verdict of 'leaks' with its strongest causes, "
        "allocation rate, live bytes, RSS, recent pauses, and the "
        "largest types or sites with their growth. Keys: s switches between types and sites; l, g, "
        "r and t sort by live, growth, rate and total; m toggles --mine; p pauses; q quits. "
        "Without a terminal it prints the view once.",
    .options = Options{{"by", "type|site", "what a row is at the start; the default is type"},
                       {"sort", "KEY", kActivitySortKeys},
                       kMatchOption,
                       {"window", "TIME", "how far back rate and growth look; the default is 10s"},
                       {"interval", "TIME", "between refreshes; the default is 1s"},
                       {"once", nullptr, "print the view once and exit"},
                       {"limit", "N", "show at most N rows"},
                       kJsonOption} +
               charging_options(),
    .examples = {"top server.log", "top server.log --by site --mine --sort growth --window 5min"},
    .run = run_top,
});

}  // namespace
}  // namespace heapbuddy
