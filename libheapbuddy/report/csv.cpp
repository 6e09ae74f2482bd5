#include "libheapbuddy/report/csv.h"

#include <string>
#include <string_view>

#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {
namespace {

std::string text_cell(std::string_view raw) {
  std::string text = printable(raw);
  const size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos &&
      std::string_view("=+-@").find(text[first]) != std::string::npos) {
    text.insert(0, 1, '\'');
  }
  // Semicolons too: where they are the separator, an unquoted one would start a new cell.
  if (text.find_first_of(",;\"") == std::string::npos) return text;
  std::string quoted = "\"";
  for (const char letter : text) quoted.append(letter == '"' ? 2 : 1, letter);
  return quoted + '"';
}

std::string cell(const Value& value, Unit unit) {
  if (value.is_null()) return "";
  if (const auto* text = value.get_if<std::string>()) return text_cell(*text);
  if (unit == Unit::kFrames) {
    std::string frames;
    for (const Value& frame : value.list()) {
      frames += (frames.empty() ? "" : " <- ") + format_frame(frame, Spelling::kRuntime);
    }
    return text_cell(frames);
  }
  const bool is_nested = value.get_if<Value::List>() != nullptr ||
                         value.get_if<Value::LazyList>() != nullptr ||
                         value.get_if<Value::Object>() != nullptr;
  return is_nested ? text_cell(to_json(value)) : to_json(value);
}

Table table_of_fields(const Value::Object& fields) {
  Table table;
  for (const auto& [key, value] : fields) {
    if (const auto* nested = value.get_if<Value::Object>()) {
      for (const Value::Member& member : *nested) {
        table.columns.push_back({key + "." + member.key, ""});
      }
    } else {
      table.columns.push_back({key, ""});
    }
  }
  table.size = 1;
  table.row = [&fields](size_t /*index*/) { return Value(fields); };
  return table;
}

}  // namespace

void write_csv_titles(const std::vector<Column>& columns, Output& output) {
  for (const Column& column : columns) {
    output.write(text_cell(column.key) + (&column == &columns.back() ? "\n" : ","));
  }
}

void write_csv_row(const std::vector<Column>& columns, const Value& row, Output& output) {
  for (const Column& column : columns) {
    if (const Value* value = cell_of(row, column)) output.write(cell(*value, column.unit));
    output.write(&column == &columns.back() ? "\n" : ",");
  }
}

void write_csv(const Report& report, Output& output) {
  const Table table = report.table ? *report.table : table_of_fields(report.fields);
  write_csv_titles(table.columns, output);
  for (size_t index = 0; index < table.size; ++index) {
    write_csv_row(table.columns, table.row(index), output);
  }
}

}  // namespace heapbuddy
