#include "analyzer/terminal/outline_text.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "analyzer/terminal/holders_text.h"
#include "analyzer/terminal/table_text.h"

namespace heapbuddy {
namespace {

void write_fact(Page& page, const Fact& fact) {
  const std::string lead = fmt::format("  {:<14}", fact.label);
  switch (fact.style) {
    case Fact::Style::kProse: return page.paragraph(fact.text.lines.front(), lead);
    case Fact::Style::kPath: return write_path(page, fact.text.lines.front(), lead);
    case Fact::Style::kCode: return write_frames(page, fact.text, lead);
  }
}

void write_block(Page& page, const Block& block) {
  std::string lead = block.number == 0 ? "" : fmt::format("{}. ", block.number);
  for (const std::string& text : block.paragraphs) page.paragraph(text, std::exchange(lead, ""));
  for (const std::string& item : block.items) page.paragraph(item, "  - ");
  for (const Fact& fact : block.facts) write_fact(page, fact);
  if (block.table) write_table(page, *block.table);
  page.frames().add(block.frames);
}

}  // namespace

void write_outline(Page& page, const Outline& outline) {
  for (const Block& block : outline) {
    if (&block != outline.data()) page.line();
    write_block(page, block);
  }
}

}  // namespace heapbuddy
