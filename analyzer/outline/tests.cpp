#include "analyzer/outline/tests.h"

#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {
namespace {

// Tests that leak often share a holder, so each holder is shown once.
struct Holder {
  Value first_row;
  uint64_t tests = 0;
};

std::vector<Holder> holders_of(const Table& table) {
  std::vector<Holder> holders;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    if (row["held_by"].is_null()) continue;
    const auto known = std::ranges::find_if(holders, [&](const Holder& holder) {
      return holder.first_row["held_by"].text() == row["held_by"].text();
    });
    ++(known != holders.end() ? *known : holders.emplace_back(Holder{row})).tests;
  }
  return holders;
}

}  // namespace

Outline tests_outline(const Report& report) {
  Outline outline = {{{report.heading}}, {.table = report.table}};
  for (const auto& [row, tests] : holders_of(*report.table)) {
    const Value& held = row["held"];
    const std::string title = fmt::format(
        "{} left {} {}{}", row["test"].text(), format_count(held["objects"].count()),
        brief_type(held["type"].text()),
        tests == 1 ? "" : "; the holder is the same for " + format_count(tests - 1) + " more");
    Block& card = outline.emplace_back(
        Block{.paragraphs = {title}, .facts = {path_fact("held by", row["held_by"].text())}});
    if (const Value::List& frames = held["own_frames"].list(); !frames.empty()) {
      card.facts.push_back(frames_fact("allocated at", own_frame_lines(frames, 2)));
    }
  }
  return outline;
}

}  // namespace heapbuddy
