#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <string>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/report/heap/inspect.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultObjects = 3;
// JSON has all rows in other reports, but here each holds the users' data.
constexpr size_t kDefaultJsonObjects = 10;
constexpr size_t kFramesShown = 3;
constexpr size_t kMaxNameWidth = 28;

void write_object(Page& page, const Value& row) {
  std::string age;
  if (!row["age_seconds"].is_null()) {
    age = ", about " + format_milliseconds(row["age_seconds"].number() * 1e3) + " old";
  }
  if (!row["age"].is_null()) age += ", survived " + count_of(row["age"].count(), "collection");
  page.paragraph(fmt::format("#{} {}, {}, retaining {}{}", row["id"].count(),
                             brief_type(row["type"].text()), format_bytes(row["bytes"].count()),
                             format_bytes(row["retained_bytes"].count()), age));
  write_site(page, row, kAllocatedAt, kFramesShown);
  write_path(page, row["held_by"].text());
  size_t width = 0;
  for (const auto& [name, value] : row["fields"].object()) {
    width = std::max(width, std::min(kMaxNameWidth, display_width(printable(name))));
  }
  for (const auto& [name, value] : row["fields"].object()) {
    const std::string lead = "    " + padded_right(printable(name), width) + " = ";
    const std::string text = format_object_value(value);
    if (display_width(lead + printable(text)) <= page.width()) {
      page.line(lead + text);
    } else {
      page.paragraph(text, lead);
    }
  }
}

int run_inspect(const Invocation& invocation) {
  const Question question = question_of(invocation);
  const size_t limit =
      invocation.count("limit", 1)
          .value_or(invocation.has("json") ? kDefaultJsonObjects : kDefaultObjects);
  ObjectValues::Limits limits;
  limits.items = invocation.count("items", 0, 10'000).value_or(limits.items);
  if (invocation.has("full")) limits.characters = 100'000;

  std::optional<ProgressBar> bar(std::in_place, "Reading the dump");
  const HeapGraph graph = load_heap(question.path, dump_number(invocation, question.path),
                                    portion_of(bar->callback(), 0, 0.5));
  require_layouts(graph, "inspect");
  const Dominators dominators = find_dominators(graph, portion_of(bar->callback(), 0.5, 0.8));
  const std::optional<Profile> profile =
      is_dump(question.path) ? std::nullopt : std::optional(load_profile(question.path));
  const Report report = inspect_report(graph, dominators, profile ? &*profile : nullptr,
                                       question.type, limit, limits);
  bar.reset();
  present(invocation, report, [](Page& page, const Report& shown) {
    page.paragraph(shown.heading);
    for (size_t index = 0; index < shown.table->size; ++index) {
      page.line();
      write_object(page, shown.table->row(index));
    }
    write_skipped(page, *shown.table);
  });
  return kExitDone;
}

const CommandRegistration kInspect({
    .name = "inspect",
    .topic = Topic::kHolders,
    .summary = "what objects of a heap dump contain",
    .operands = "[LOG|DUMP] TYPE|ID",
    .description =
        "Shows the fields of the objects of a type that retain most, or of one object, with its "
        "holder, site and age. Collections show their count and first items. An id is one that "
        "'inspect', 'waste' or 'retained --by object' printed for the same dump.",
    .options = Options{kDumpOption,
                       {"limit", "N", "show N objects (default 3, in JSON 10)"},
                       {"items", "N", "show the first N items of a collection (default 10)"}} +
               output_options(),
    .examples = {"inspect out.log Session", "inspect out.log 8127 --items 50"},
    .run = run_inspect,
    .max_operands = 2,
});

}  // namespace
}  // namespace heapbuddy
