#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/outline/outline.h"

// Outlines and tables as the page's data has them: every word and figure is already text.
namespace heapbuddy {

// A section of the page.
struct PageSection {
  std::string command;  // the one that prints the same: "leaks"
  Outline outline = {};
  std::vector<std::string> notes = {};
  Value::Object members = {};  // what its own script draws
};

// It keeps the notes that concern what the outline shows.
PageSection outlined_section(const char* command, Outline outline,
                             const std::vector<std::string>& notes);

Value section_value(PageSection section, const std::string& file);

// A cell for which `is_unranked` holds comes last in either order.
using CellTest = std::function<bool(const Value& row, const Column& column)>;
Value table_value(const Table& table, const CellTest& is_unranked);

// "Of 5,000 types, the 3,000 largest are listed.", where `kept` is "largest"; or nothing.
void add_omission(Outline& outline, const Table& table, const char* kept);

// A type's whole name and its brief one.
Value::Object type_names(const std::string& type);

}  // namespace heapbuddy
