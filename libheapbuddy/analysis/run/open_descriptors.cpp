#include "libheapbuddy/analysis/run/open_descriptors.h"

#include <algorithm>
#include <functional>
#include <map>
#include <string>

#include "libheapbuddy/model/own_code.h"

namespace heapbuddy {
namespace {

std::optional<FrameId> line_of(const Symbols& symbols, StackId stack) {
  const OwnCode own_code;
  std::optional<FrameId> innermost;
  for (const FrameId frame : symbols.frames_of(stack)) {
    const std::string& assembly = symbols.method(symbols.frame(frame).method).assembly;
    if (assembly == kNativeAssembly) continue;
    if (own_code.includes(assembly)) return frame;
    if (!innermost) innermost = frame;
  }
  return innermost;
}

}  // namespace

std::optional<std::vector<DescriptorLine>> open_descriptors(const Profile& profile) {
  std::map<std::optional<FrameId>, ResourceCounters> by_line;
  for (const ResourceUse& site : profile.resources.sites) {
    if (site.resource != Resource::kDescriptor) continue;
    by_line[line_of(profile.symbols, site.stack)] += site.counters;
  }
  // A module that counts them defines a site without frames at its start.
  if (by_line.empty()) return std::nullopt;
  std::vector<DescriptorLine> lines;
  for (const auto& [frame, counters] : by_line) {
    if (counters.live() != 0) lines.push_back({frame, counters});
  }
  std::ranges::stable_sort(lines, std::greater(),
                           [](const DescriptorLine& line) { return line.counters.live(); });
  return lines;
}

}  // namespace heapbuddy
