#include "libheapbuddy/export/massif.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/replay.h"
#include "libheapbuddy/report/run/tree.h"

// massif-visualizer is the stricter reader: it wants these lines in this order, and no others.
namespace heapbuddy {
namespace {

// ms_print drops the rest of a line from a '#' on.
std::string line_text(std::string_view text) {
  std::string shown;
  for (const char letter : printable(text)) {
    shown += letter == '#' ? std::string_view("\\x23") : std::string_view(&letter, 1);
  }
  return shown;
}

// The visualizer takes the last parentheses for the location, so a signature needs one after it.
std::string frame_label(const Symbols& symbols, FrameId frame) {
  const auto [method, file, line] = symbols.frame(frame);
  const auto& [name, assembly] = symbols.method(method);
  if (file == kNoFile) {
    return fmt::format("0x0: {} (in {})", name, assembly.empty() ? "???" : assembly);
  }
  const std::string& path = symbols.file_path(file);
  return fmt::format("0x0: {} ({}:{})", name, path.substr(path.find_last_of("/\\") + 1), line);
}

std::string massif_label(const Symbols& symbols, const CallTreeNode& node,
                         const CallTreeOptions& options) {
  switch (node.kind) {
    case CallTreeNode::Kind::kRoot: return "(heap allocation functions) new";
    case CallTreeNode::Kind::kFrame: return frame_label(symbols, node.frame);
    case CallTreeNode::Kind::kMerged:
      return fmt::format("in {} {} below massif's threshold ({:.2f}%)", node.places,
                         node.places == 1 ? "place," : "places, all", options.threshold_percent);
    default: return "0x0: " + label_of(symbols, node, options);
  }
}

void write_node(const Symbols& symbols, const CallTreeNode& node, const CallTreeOptions& options,
                size_t level, Output& output) {
  output.write(fmt::format("{:{}}n{}: {} {}\n", "", level, node.children.size(), node.bytes,
                           line_text(massif_label(symbols, node, options))));
  for (const CallTreeNode& child : node.children) {
    write_node(symbols, child, options, level + 1, output);
  }
}

void write_point(const GraphPoint& point, size_t number, bool by_time, Output& output) {
  output.write(fmt::format(
      "#-----------\nsnapshot={}\n#-----------\ntime={}\nmem_heap_B={}\nmem_heap_extra_B={}\n"
      "mem_stacks_B={}\nheap_tree={}\n",
      number, by_time ? point.time_us / 1000 : point.allocated_bytes, point.live_bytes,
      point.new_bytes + point.overhead_bytes, point.stack_bytes.value_or(0),
      !point.is_detailed ? "empty"
      : point.is_peak    ? "peak"
                         : "detailed"));
}

}  // namespace

void write_massif(const Profile& profile, const GraphOptions& graph_options,
                  const CallTreeOptions& tree_options, Output& output) {
  require_live_by_backtrace(profile, "a massif file");
  std::string description =
      "heap-buddy: useful heap is what the latest collection left live, which after a minor or "
      "concurrent one includes garbage.";
  for (const std::string& caveat : caveats_of(profile)) description += " " + caveat;
  const std::string& command_line = profile.process.command_line;
  const bool by_time = graph_options.axis == Axis::kTime;
  output.write(fmt::format("desc: {}\ncmd: {}\ntime_unit: {}\n", line_text(description),
                           line_text(command_line.empty() ? "(not recorded)" : command_line),
                           by_time ? "ms" : "B"));

  const std::vector<GraphPoint> points = graph_points_of(profile, graph_options);
  std::vector<uint64_t> detailed;
  for (const GraphPoint& point : points) {
    if (point.is_detailed) detailed.push_back(point.collection->number);
  }
  size_t next = 0;
  const auto write_through_next_detailed = [&] {
    while (next < points.size()) {
      write_point(points[next], next, by_time, output);
      if (points[next++].is_detailed) return;
    }
  };
  replay(profile, detailed, [&](size_t /*index*/, const Profile& then) {
    write_through_next_detailed();
    write_node(then.symbols, build_call_tree(then, tree_options), tree_options, 0, output);
  });
  write_through_next_detailed();
}

}  // namespace heapbuddy
