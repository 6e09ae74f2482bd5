#include <fmt/core.h>
#include <fmt/format.h>

#include <optional>
#include <string>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/leaks/suspects.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/leaks/leaks.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultSuspects = 10;
constexpr size_t kFramesShown = 8;

// In the shortest unit of time that makes it a readable number.
std::string format_rate(double bytes_per_second) {
  if (bytes_per_second >= 10) return format_cell(bytes_per_second, Unit::kBytes) + "/s";
  return format_cell(bytes_per_second * 3600, Unit::kBytes) + "/h";
}

void write_suspect(Page& page, const Value& row, size_t max_frames) {
  std::string growing = row["trend"].text() == "growing" ? "growing" : "growing in steps,";
  if (!row["bytes_per_second"].is_null()) {
    growing += " " + format_rate(row["bytes_per_second"].number());
  }
  page.line(fmt::format("{} {}, {}, {}", format_count(row["live_objects"].count()),
                        row["type"].text(), format_bytes(row["live_bytes"].count()), growing));
  write_frames(page, row, kAllocatedAt, max_frames);
  if (const Value* held_by = row.find("held_by")) {
    write_path(page, held_by->is_null() ? "(not in this dump; try another, with --dump)"
                                        : held_by->text());
  }
  page.paragraph(fmt::format("{} by collection {}; average age {} collections",
                             format_cell(row["growth_bytes"], Unit::kByteChange), row["gc"].count(),
                             format_cell(row["average_age"], Unit::kDecimal)),
                 "  grew          ");
}

// Only a dump that was asked for by number has to be readable.
void look_up_holders(const Profile& profile, std::optional<uint64_t> dump, Leaks& leaks) {
  if (leaks.suspects.empty() && !dump) return;
  try {
    ProgressBar bar("Reading the dump");
    if (const std::optional<HeapGraph> graph = load_heap(profile, dump, bar.callback())) {
      add_holders(*graph, leaks);
    }
  } catch (const Error& error) {
    if (dump) throw;
    note_unknown_holders(error, leaks);
  }
}

int run(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultSuspects);
  LiveHistory history;
  const Profile profile = read_profile(invocation, log_path(invocation), &history);
  Leaks leaks = find_leaks(profile, history, charging_of(invocation), selection.match);
  look_up_holders(profile, invocation.count("dump"), leaks);
  const bool lacks_holders = !leaks.suspects.empty() && !leaks.dump;
  const Report report = leaks_report(profile, std::move(leaks), selection.limit);
  present(invocation, report, [&](Page& page, const Report& /*report*/) {
    page.paragraph(report.heading);
    for (size_t index = 0; index < report.table->size; ++index) {
      page.line();
      write_suspect(page, report.table->row(index),
                    invocation.has("full") ? SIZE_MAX : kFramesShown);
    }
    write_skipped(page, *report.table);
    if (!lacks_holders || collector_traits(profile.process).why_no_dumps != nullptr) return;
    page.line();
    page.paragraph(
        "With a heap dump (dump=exit, or 'heap-buddy snapshot') this says who holds them.");
  });
  return kExitDone;
}

const CommandRegistration kLeaks({
    .name = "leaks",
    .topic = Topic::kOverTime,
    .summary = "what keeps growing, and where it comes from",
    .operands = "[LOG]",
    .description = "Allocation sites whose live bytes keep growing across major collections, "
                   "strongest first. A warm-up, a cache that has filled and garbage are not "
                   "suspects. It takes four major collections; collect-every= forces them. With a "
                   "heap dump it also says who holds the objects.",
    .options = Options{kMatchOption,
                       kGcOption,
                       {"dump", "N", "find the holders in dump N, not the latest"}} +
               charging_options() + table_options(),
    .examples = {"leaks out.log", "leaks out.log --mine --limit 3"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
