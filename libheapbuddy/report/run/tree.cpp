#include "libheapbuddy/report/run/tree.h"

#include <fmt/format.h>

#include <array>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

using Kind = CallTreeNode::Kind;

constexpr std::array kKindNames = {"root",      "frame",    "type",  "no_caller",
                                   "truncated", "overflow", "merged"};

Value value_of(const Symbols& symbols, const CallTreeNode& node, const CallTreeOptions& options,
               uint64_t total_bytes) {
  const double share =
      total_bytes == 0 ? 1 : static_cast<double>(node.bytes) / static_cast<double>(total_bytes);
  Value::Object members = {{"kind", kKindNames.at(static_cast<size_t>(node.kind))},
                           {"label", label_of(symbols, node, options)},
                           {"bytes", node.bytes},
                           {"objects", node.objects},
                           {"percent", 100 * share}};
  if (node.kind == Kind::kFrame) append(members, frame_value(symbols, node.frame).object());
  if (node.type) append(members, typed(symbols.type_name(*node.type)));
  if (node.kind == Kind::kMerged) members.push_back({"places", node.places});
  Value::List children;
  for (const CallTreeNode& child : node.children) {
    children.push_back(value_of(symbols, child, options, total_bytes));
  }
  members.push_back({"children", std::move(children)});
  return members;
}

}  // namespace

std::string label_of(const Symbols& symbols, const CallTreeNode& node,
                     const CallTreeOptions& options) {
  switch (node.kind) {
    case Kind::kRoot: return options.allocated ? "all allocated" : "all live";
    case Kind::kFrame: return format_frame(frame_value(symbols, node.frame), Spelling::kRuntime);
    case Kind::kType: return "new " + symbols.type_name(node.type.value_or(0));
    case Kind::kNoCaller: return "(the runtime or the framework)";
    case Kind::kTruncated: return "(outer frames past the depth limit)";
    case Kind::kOverflow: return "(backtraces past the max-contexts limit)";
    case Kind::kMerged: break;
  }
  return describe_merged(node.places, options.threshold_percent);
}

std::string describe_merged(uint64_t places, double threshold_percent) {
  return fmt::format("in {}, {}under {}%", count_of(places, "place"), places == 1 ? "" : "each ",
                     threshold_percent);
}

Report call_tree_report(const Profile& profile, const CallTreeOptions& options) {
  (options.allocated ? require_allocations : require_live_by_backtrace)(profile, "tree");
  Report report = start_report(profile);
  const CallTreeNode root = build_call_tree(profile, options);
  append(report.fields, moment_members(profile));
  append(report.fields, {{"measure", options.allocated ? "allocated" : "live"},
                         {"top_down", options.top_down},
                         {"threshold_percent", options.threshold_percent}});
  report.fields.push_back({"tree", value_of(profile.symbols, root, options, root.bytes)});
  report.heading = fmt::format(
      "{} {}. Beneath each line: {}.", options.allocated ? "All that had been allocated" : "Live",
      describe_moment(profile), options.top_down ? "what it called" : "its callers");
  return report;
}

}  // namespace heapbuddy
