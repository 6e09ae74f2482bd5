#include <fmt/core.h>
#include <fmt/format.h>

#include <span>
#include <string>
#include <utility>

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

// The branches under the threshold, of one node or of several along a chain of calls.
struct SmallBranches {
  uint64_t places = 0;
  uint64_t bytes = 0;
  double percent = 0;
};

// Small branches get one line at the end of each chain of calls, not one for every frame of it. A
// chain also stays straight, so that a deep backtrace does not walk off the page.
class TreeText {
 public:
  TreeText(Page& page, double threshold_percent)
      : page_(page), threshold_percent_(threshold_percent) {}

  void write(const Value& root, bool names_types) {
    write_node(root, "", "", names_types);
    write_small("");
  }

 private:
  void write_line(double percent, uint64_t bytes, const std::string& lead,
                  const std::string& text) {
    const size_t room = page_.width() - kFiguresWidth;
    const std::string fitted_lead = ellipsized(lead, room / 2);
    const std::string figures =
        fmt::format("{:>6} {:>8}", format_cell(percent, Unit::kPercent), format_bytes(bytes));
    page_.unfitted_line(padded_right(figures, kFiguresWidth) + fitted_lead +
                        ellipsized(printable(text), room - fitted_lead.size()));
  }

  void write_small(const std::string& indent) {
    const auto [places, bytes, percent] = std::exchange(small_, {});
    if (places == 0) return;
    write_line(percent, bytes, indent,
               "(the rest, " + describe_merged(places, threshold_percent_) + ")");
  }

  // `indent` continues the branches of the ancestors.
  void write_node(const Value& node, const std::string& lead, const std::string& indent,
                  bool names_type) {
    const std::string& kind = node["kind"].text();
    std::string label = kind == "frame" ? format_frame(node) : readable_type(node["label"].text());
    if (kind == "frame") page_.frames().add(node);
    if (names_type && !node["type"].is_null()) {
      label = node["readable_type"].text() + " in " + label;
    }
    write_line(node["percent"].number(), node["bytes"].count(), lead, label);

    std::span<const Value> large = node["children"].list();
    if (!large.empty() && large.back()["kind"].text() == "merged") {
      small_.places += large.back()["places"].count();
      small_.bytes += large.back()["bytes"].count();
      small_.percent += large.back()["percent"].number();
      large = large.first(large.size() - 1);
    }
    const bool names_types = names_type && kind == "root";
    if (large.empty()) return;
    if (large.size() == 1) return write_node(large.front(), indent, indent, names_types);
    const SmallBranches above = std::exchange(small_, {});
    for (const Value& child : large.first(large.size() - 1)) {
      write_node(child, indent + "|- ", indent + "|  ", names_types);
      write_small(indent + "|  ");
    }
    small_ = above;
    write_node(large.back(), indent + "`- ", indent + "   ", names_types);
  }

  Page& page_;
  double threshold_percent_;
  SmallBranches small_;  // not yet written
};

int run_tree(const Invocation& invocation) {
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
    TreeText(page, options.threshold_percent)
        .write(Value(report.fields)["tree"], !options.top_down);
  });
  return kExitDone;
}

const CommandRegistration kTree({
    .name = "tree",
    .topic = Topic::kOverTime,
    .summary = "who allocated what was live at one moment",
    .operands = "[LOG]",
    .description =
        "Allocation sites, each with its callers beneath it, for what is live at the "
        "end of the log or after the collection that --gc names. The small branches along a "
        "chain of calls are summed up in one line at its end.",
    .options = Options{kGcOption,
                       kNativeOption,
                       {"allocated", nullptr, "count everything allocated, not only what is live"},
                       {"top-down", nullptr, "start from the outermost callers"},
                       {"threshold", "PERCENT", "merge smaller branches into one line (default 1)"},
                       {"depth", "N", "show at most N levels"},
                       kMatchOption} +
               charging_options() + window_options() + output_options(),
    .examples = {"tree out.log --gc peak --mine", "tree out.log --allocated --top-down --depth 4"},
    .run = run_tree,
});

}  // namespace
}  // namespace heapbuddy
