#include "analyzer/html/sections.h"

#include <fmt/format.h>

#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/generated_names.h"
#include "libheapbuddy/report/cells.h"

namespace heapbuddy {
namespace {

Value::List list_of(const std::vector<std::string>& texts) { return {texts.begin(), texts.end()}; }

Value fact_value(const Fact& fact) {
  return Value::Object{{"label", fact.label},
                       {"is_prose", fact.style == Fact::Style::kProse},
                       {"lines", list_of(fact.text.lines)},
                       {"backtrace", list_of(fact.backtrace)}};
}

// What the page draws of a cause, or needs to find it in the flame graph.
Value cause_details(const Value& cause) {
  if (cause.is_null()) return {};
  Value::Object members;
  for (const char* key : {"owner", "sizes", "gc", "readable_type", "frames"}) {
    members.push_back({key, cause[key]});
  }
  return members;
}

Value block_value(const Block& block) {
  Value::List facts;
  for (const Fact& fact : block.facts) facts.push_back(fact_value(fact));
  const auto is_sum = [](const Value& row, const Column& /*column*/) {
    return !row["is_sum"].is_null() && row["is_sum"].truth();
  };
  return Value::Object{{"paragraphs", list_of(block.paragraphs)},
                       {"items", list_of(block.items)},
                       {"facts", std::move(facts)},
                       {"table", block.table ? table_value(*block.table, is_sum) : Value()},
                       {"number", block.number},
                       {"cause", cause_details(block.cause)}};
}

}  // namespace

PageSection outlined_section(const char* command, Outline outline,
                             const std::vector<std::string>& notes) {
  ShownFrames shown;
  for (const Block& block : outline) {
    shown.add(block.frames);
    for (const Fact& fact : block.facts) shown.add(fact.text.frames);
  }
  return {command, std::move(outline), shown.relevant(notes)};
}

Value section_value(PageSection section, const std::string& file) {
  Value::List blocks;
  for (const Block& block : section.outline) blocks.push_back(block_value(block));
  append(section.members, {{"command", fmt::format("heap-buddy {} {}", section.command, file)},
                           {"blocks", std::move(blocks)},
                           {"notes", list_of(section.notes)}});
  return std::move(section.members);
}

Value table_value(const Table& table, const CellTest& is_unranked) {
  std::vector<Column> shown = table.columns;
  std::erase_if(shown, [](const Column& column) { return column.title.empty(); });
  Value::List columns;
  for (const Column& column : shown) {
    columns.emplace_back(
        Value::Object{{"title", column.title}, {"is_text", column.unit == Unit::kText}});
  }
  Value::List rows;
  for (size_t index = 0; index < table.size; ++index) {
    const Value row = table.row(index);
    Value::List cells;
    for (const Column& column : shown) {
      const Value& value = row[column.key];
      cells.emplace_back(
          Value::List{format_cell(value, column.unit), is_unranked(row, column) ? Value() : value});
    }
    rows.emplace_back(std::move(cells));
  }
  return Value::Object{{"noun", table.noun},
                       {"columns", std::move(columns)},
                       {"rows", std::move(rows)},
                       {"skipped", table.skipped}};
}

void add_omission(Outline& outline, const Table& table, const char* kept) {
  if (table.skipped == 0) return;
  outline.push_back({{fmt::format("Of {}, the {} {} are listed.",
                                  count_of(table.size + table.skipped, table.noun),
                                  format_count(table.size), kept)}});
}

Value::Object type_names(const std::string& type) {
  return {{"name", readable_type(type)}, {"brief", brief_type(type)}};
}

}  // namespace heapbuddy
