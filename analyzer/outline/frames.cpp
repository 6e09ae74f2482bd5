#include "analyzer/outline/frames.h"

#include <algorithm>
#include <span>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

Value::List first_of(const Value::List& frames, size_t max) {
  const std::span first = std::span(frames).first(std::min(max, frames.size()));
  return {first.begin(), first.end()};
}

}  // namespace

FrameLines backtrace_lines(const Value& row, size_t max) {
  const auto is_set = [&](const char* key) { return !row[key].is_null() && row[key].truth(); };
  if (is_set("unsampled")) return {{"(unknown: none of these objects was sampled)"}, {}};
  if (!row["recorded"].is_null() && !row["recorded"].truth()) return {{"(not recorded)"}, {}};
  const Value::List& frames = row["frames"].list();
  FrameLines shown = {{}, first_of(frames, max)};
  for (const Value& frame : shown.frames) shown.lines.push_back(format_frame(frame));
  if (max < frames.size()) {
    shown.lines.push_back("(" + count_of(frames.size() - max, "more frame") + ")");
  }
  if (is_set("overflow")) {
    shown.lines.emplace_back("(overflow: outer frames dropped past the max-contexts limit)");
  } else if (is_set("truncated")) {
    shown.lines.emplace_back("(outer frames past the depth limit)");
  } else if (frames.empty()) {
    shown.lines.emplace_back("(no frames: the runtime or the framework)");
  }
  return shown;
}

FrameLines own_frame_lines(const Value::List& frames, size_t max) {
  FrameLines shown = {{}, first_of(frames, max)};
  for (const Value& frame : shown.frames) {
    shown.lines.push_back((shown.lines.empty() ? "" : "from ") + format_frame_briefly(frame));
  }
  return shown;
}

void ShownFrames::add(const Value& frame) {
  if (frame["line"].is_null() && !frame["assembly"].is_null()) {
    assemblies_without_lines_.insert(frame["assembly"].text());
  }
}

void ShownFrames::add(const Value::List& frames) {
  for (const Value& frame : frames) add(frame);
}

std::vector<std::string> ShownFrames::relevant(std::vector<std::string> notes) const {
  std::erase_if(notes, [&](const std::string& note) {
    return !is_relevant_caveat(note, assemblies_without_lines_);
  });
  return notes;
}

}  // namespace heapbuddy
