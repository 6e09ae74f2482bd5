#pragma once

#include <optional>
#include <string>
#include <vector>

#include "analyzer/outline/frames.h"
#include "libheapbuddy/report/report.h"

// What a report says to a person, in the words and order that the terminal and the page share.
// Each of those only lays it out.
namespace heapbuddy {

// A labelled line or lines, such as "held by  Bus.Tick".
struct Fact {
  enum class Style { kProse, kCode, kPath };

  std::string label;
  Style style = Style::kProse;
  FrameLines text;
  std::vector<std::string> backtrace;  // the whole of it, which the page shows on request
};

Fact prose_fact(std::string label, std::string text);
Fact code_fact(std::string label, std::string text);
Fact path_fact(std::string label, const std::string& path);
Fact frames_fact(std::string label, FrameLines frames);
// The innermost "own_frames" of a row with backtrace_members(), or why it has none.
Fact site_fact(std::string label, const Value& row);

// Its parts come in this order. A block with facts is a card, and its first paragraph the title.
struct Block {
  std::vector<std::string> paragraphs = {};
  std::vector<std::string> items = {};  // of a list
  std::vector<Fact> facts = {};
  std::optional<Table> table = {};  // a row with "is_sum" stays last, however the table is sorted
  Value::List frames = {};          // those that the items or the table name
  size_t number = 0;                // of a cause, from 1
  Value cause = {};                 // its cause_value()
};

using Outline = std::vector<Block>;

// Those that are not null, with a space between them.
std::string sentences_of(const Value::List& sentences);

// "(skipped 3 rows)" at the end of the outline, if a limit left any out.
void add_skipped(Outline& outline, const Table& table);

}  // namespace heapbuddy
