#include <fmt/core.h>
#include <fmt/format.h>

#include <string>

#include "analyzer/cli/reporting.h"
#include "libheapbuddy/analysis/run/call_tree.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run/tree.h"

namespace heapbuddy {
namespace {

constexpr size_t kFiguresWidth = 17;

// `indent` continue the branches of the ancestors. An only child stays beneath its parent, so that
// a deep backtrace does not walk off the page.
void write_node(Page& page, const Value& node, const std::string& prefix, const std::string& indent,
                bool names_type) {
  const size_t room = page.width() - kFiguresWidth;
  const auto write = [&](const std::string& figures, const std::string& lead,
                         const std::string& text) {
    const std::string fitted_lead = ellipsized(lead, room / 2);
    page.unfitted_line(padded_right(figures, kFiguresWidth) + fitted_lead +
                       ellipsized(printable(text), room - fitted_lead.size()));
  };
  const std::string& kind = node["kind"].text();
  std::string label = kind == "frame" ? format_frame(node) : readable_type(node["label"].text());
  const bool is_alike = !node["type"].is_null();
  if (is_alike && names_type) label = node["readable_type"].text() + " in " + label;
  write(fmt::format("{:>6} {:>8}", format_cell(node["percent"], Unit::kPercent),
                    format_cell(node["bytes"], Unit::kBytes)),
        prefix, label);
  const Value::List& children = node["children"].list();
  for (const Value& child : children) {
    const bool is_last = &child == &children.back();
    if (children.size() == 1) {
      write_node(page, child, indent, indent, names_type && kind == "root");
    } else {
      write_node(page, child, indent + (is_last ? "`- " : "|- "),
                 indent + (is_last ? "   " : "|  "), names_type && kind == "root");
    }
  }
}

int run(const Invocation& invocation) {
  CallTreeOptions options;
  options.allocated = invocation.has("allocated");
  options.top_down = invocation.has("top-down");
  options.threshold_percent =
      invocation.parsed("threshold", parse_percent).value_or(options.threshold_percent);
  options.depth = invocation.count("depth", 1).value_or(options.depth);
  options.charging = charging_of(invocation);
  options.match = invocation.value("match").value_or("");
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation, call_tree_report(profile, options), [&](Page& page, const Report& report) {
    page.paragraph(report.heading);
    page.line();
    write_node(page, Value(report.fields)["tree"], "", "", !options.top_down);
  });
  return kExitDone;
}

const CommandRegistration kTree({
    .name = "tree",
    .topic = Topic::kOverTime,
    .summary = "who allocated what was live at one moment",
    .operands = "[LOG]",
    .description = "Allocation sites, each with its callers beneath it, for what is live at the "
                   "end of the log or after the collection that --gc names. The lines beneath a "
                   "line always add up to it.",
    .options = Options{kGcOption,
                       kNativeOption,
                       {"allocated", nullptr, "count everything allocated, not only what is live"},
                       {"top-down", nullptr, "start from the outermost callers"},
                       {"threshold", "PERCENT", "merge smaller branches into one line (default 1)"},
                       {"depth", "N", "show at most N levels"},
                       kMatchOption} +
               charging_options() + window_options() + output_options(),
    .examples = {"tree out.log --gc peak --mine", "tree out.log --allocated --top-down --depth 4"},
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
