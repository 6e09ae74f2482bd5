#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// How a value reads in text. JSON and CSV always carry the plain number.
enum class Unit {
  kText,   // left-aligned, and shortened if the terminal is narrow
  kPlain,  // a number as it is, such as an id
  kCount,
  kBytes,
  kByteChange,  // with its sign
  kCountChange,
  kDecimal,
  kMilliseconds,
  kPercent,
  kFrames,  // a list from backtrace_members(): lines beneath the row in text, one cell in CSV
};

struct Column {
  std::string key;    // of the row's member; "a.b" reaches into a nested object
  std::string title;  // empty for a column that only CSV has
  Unit unit = Unit::kCount;
  int drop_order = 0;  // on a narrow terminal the highest go first; 0 always stays
};

// Rows are made when they are written, so that a long table is never in memory as a whole.
struct Table {
  std::vector<Column> columns;
  size_t size = 0;
  std::function<Value(size_t index)> row;  // an object; JSON gets all its members
  size_t skipped = 0;                      // rows left out by a limit
  std::string noun = "row";                // what one row is
};

// A result, computed once for all its renderings. It may refer to the Profile that it came from.
struct Report {
  Value::Object fields;            // JSON's top-level keys, before "rows"
  std::optional<Table> table;      // JSON's "rows"; all of CSV
  std::string heading;             // text only: what the figures are
  std::vector<std::string> notes;  // why they may not be the whole truth
};

}  // namespace heapbuddy
