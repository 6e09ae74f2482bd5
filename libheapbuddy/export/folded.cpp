#include "libheapbuddy/export/folded.h"

#include <algorithm>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/export/stack_roots.h"
#include "libheapbuddy/model/caveats.h"

namespace heapbuddy {
namespace {

// The format has no escape for its separator.
std::string folded_name(std::string_view name) {
  std::string shown = printable(name);
  std::replace(shown.begin(), shown.end(), ';', ',');
  return shown.empty() ? "?" : shown;
}

}  // namespace

void write_folded(const Profile& profile, const Charging& charging, uint64_t Counters::*weight,
                  Output& output) {
  const bool is_live = weight == &Counters::live_bytes || weight == &Counters::live_objects;
  (is_live ? require_live_by_backtrace : require_allocations)(profile, "a folded file");
  const Symbols& symbols = profile.symbols;
  std::vector<std::string> method_names(symbols.method_count());
  for (const auto& [type, stack, counters] : sites_of(profile, charging)) {
    if (counters.*weight == 0) continue;
    if (const std::string_view root = name_of_root(symbols.root_of(stack)); !root.empty()) {
      output.write(std::string(root) + ';');
    }
    const std::vector<FrameId> frames = symbols.frames_of(stack);
    for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
      if (symbols.is_wrapper(*frame)) continue;
      std::string& name = method_names[symbols.frame(*frame).method];
      if (name.empty()) name = folded_name(symbols.method_name_of(*frame)) + ';';
      output.write(name);
    }
    output.write(folded_name(symbols.type_name(type)) + ' ' + std::to_string(counters.*weight) +
                 '\n');
  }
}

}  // namespace heapbuddy
