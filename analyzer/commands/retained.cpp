#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <string_view>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/heap/census_reports.h"
#include "libheapbuddy/report/heap/retained.h"

namespace heapbuddy {
namespace {

enum class View { kType, kSite, kObject, kTree };

View parse_view(std::string_view what, std::string_view text) {
  const std::string word = ascii_lower(text);
  if (word == "type") return View::kType;
  if (word == "site") return View::kSite;
  if (word == "object") return View::kObject;
  if (word == "tree") return View::kTree;
  throw Error(fmt::format("{}: '{}' is not type, site, object or tree", what, text));
}

void refuse_outside(const Invocation& invocation, const char* option, bool applies) {
  if (applies || !invocation.has(option)) return;
  throw Error(fmt::format("--{} does not go with --by {}", option,
                          invocation.value("by").value_or("type")));
}

// The figures come first, so that the indented names have the rest of the line.
void write_tree(Page& page, const Report& report) {
  page.paragraph(report.heading);
  page.line();
  const Table& table = *report.table;
  const auto write = [&](auto retained, auto share, auto objects, const std::string& name) {
    const std::string figures = fmt::format("{:>8}  {:>6}  {:>10}  ", retained, share, objects);
    page.line(figures +
              ellipsized(printable(name), std::max<size_t>(page.width(), 40) - figures.size()));
  };
  write("Retained", "Share", "#", "Type");
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    const std::string& type = row["type"].text();
    std::string name(2 * row["depth"].count(), ' ');
    name += page.width() == kUnlimitedWidth ? readable_type(type) : brief_type(type);
    write(format_bytes(row["retained_bytes"].count()),
          format_cell(row["retained_percent"], Unit::kPercent),
          format_count(row["objects"].count()), name);
    if (!row["root"].is_null()) write("", "", "", "(" + row["root"].text() + ")");
  }
  write_skipped(page, table);
}

Report census_report(const Profile& profile, View view, const Selection& selection) {
  if (view == View::kSite) {
    throw Error(profile.path +
                ": --by site needs a heap dump, and this log has only holder censuses; 'heap-buddy "
                "why' gives a type's sites from those");
  }
  return view == View::kType     ? census_retained_by_type(profile, selection)
         : view == View::kObject ? census_retained_by_object(profile, selection)
                                 : census_tree(profile, selection.limit);
}

int run_retained(const Invocation& invocation) {
  const View view = invocation.parsed("by", parse_view).value_or(View::kType);
  for (const char* option : {"sort", "match"}) {
    refuse_outside(invocation, option, view != View::kTree);
  }
  for (const char* option : {"mine", "alloc-fn"}) {
    refuse_outside(invocation, option, view == View::kSite);
  }
  constexpr std::array<size_t, 4> kTextRows = {kDefaultTextRows, 10, 10, 60};
  const Selection selection = selection_of(invocation, kTextRows[static_cast<size_t>(view)]);

  std::optional<ProgressBar> bar(std::in_place, "Finding dominators");
  const ProgressCallback progress = bar->callback();
  const auto heap =
      load_heap_or_censuses(log_path(invocation), dump_number(invocation, log_path(invocation)),
                            portion_of(progress, 0, 0.55));
  const HeapGraph* const graph = std::get_if<HeapGraph>(&heap);
  const Dominators dominators =
      graph != nullptr ? find_dominators(*graph, portion_of(progress, 0.55, 0.95)) : Dominators{};
  const Report report =
      graph == nullptr      ? census_report(std::get<Profile>(heap), view, selection)
      : view == View::kType ? retained_by_type(*graph, dominators, selection)
      : view == View::kSite
          ? retained_by_site(*graph, dominators, selection, charging_of(invocation))
      : view == View::kObject ? retained_by_object(*graph, dominators, selection)
                              : retained_tree(*graph, dominators, selection.limit);
  bar.reset();
  present(invocation, report,
          view == View::kType   ? write_headed_table
          : view == View::kTree ? write_tree
                                : write_table_with_holders);
  return kExitDone;
}

const CommandRegistration kRetained({
    .name = "retained",
    .topic = Topic::kHolders,
    .summary = "who holds the most memory",
    .operands = "[LOG|DUMP]",
    .description = "An object retains what would be freed with it: itself, and all that can be "
                   "reached only through it. Shows that by type, by allocation site, for the "
                   "largest single objects, or as the dominator tree. Given a log, it reads the "
                   "run's latest dump or, without one, its latest holder census.",
    .options = Options{{"by", "VIEW", "type (the default), site, object or tree"},
                       {"dump", "N|peak", "read the log's dump N, not its latest"},
                       {"sort", "KEY", kRetainedSortKeys},
                       kMatchOption} +
               charging_options() + table_options(),
    .examples = {"retained out.log", "retained out.log --by object --limit 3",
                 "retained out.log.2.heap --by tree"},
    .run = run_retained,
});

}  // namespace
}  // namespace heapbuddy
