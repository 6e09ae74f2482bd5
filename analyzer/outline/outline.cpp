#include "analyzer/outline/outline.h"

#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

Fact prose_fact(std::string label, std::string text) {
  return {std::move(label), Fact::Style::kProse, {{std::move(text)}, {}}, {}};
}

Fact code_fact(std::string label, std::string text) {
  return frames_fact(std::move(label), {{std::move(text)}, {}});
}

Fact path_fact(std::string label, const std::string& path) {
  return {std::move(label), Fact::Style::kPath, {{readable_type(path)}, {}}, {}};
}

Fact frames_fact(std::string label, FrameLines frames) {
  return {std::move(label), Fact::Style::kCode, std::move(frames), {}};
}

Fact site_fact(std::string label, const Value& row) {
  constexpr size_t kOwnFramesShown = 2;
  const Value::List& own = row["own_frames"].list();
  if (own.empty()) return frames_fact(std::move(label), backtrace_lines(row));
  return {std::move(label), Fact::Style::kCode, own_frame_lines(own, kOwnFramesShown),
          backtrace_lines(row).lines};
}

std::string sentences_of(const Value::List& sentences) {
  std::string text;
  for (const Value& sentence : sentences) {
    if (!sentence.is_null()) text += (text.empty() ? "" : " ") + sentence.text();
  }
  return text;
}

void add_skipped(Outline& outline, const Table& table) {
  if (table.skipped == 0) return;
  outline.push_back({{"(skipped " + count_of(table.skipped, table.noun) + ")"}});
}

}  // namespace heapbuddy
