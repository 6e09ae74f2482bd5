#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

// Which rows the user asked for: --limit or --all, --sort and --match.
struct Selection {
  size_t limit = SIZE_MAX;
  std::string sort;  // empty for the report's own order
  std::string match;
};

// A table of the first `limit` of `items`, each turned into a row when it is written.
template <class Item, class MakeRow>
Table make_table(std::vector<Column> columns, std::string noun, std::vector<Item> items,
                 size_t limit, MakeRow make_row) {
  const size_t shown = std::min(limit, items.size());
  const size_t skipped = items.size() - shown;
  auto kept = std::make_shared<const std::vector<Item>>(std::move(items));
  return {std::move(columns), shown,
          [kept, make_row](size_t index) { return Value(make_row((*kept)[index])); }, skipped,
          std::move(noun)};
}

// The same for `count` items that are too many to hold. `start` returns a pointer to a new cursor,
// whose next() gives them in order. It is called again whenever an earlier row is asked for.
template <class Start, class MakeRow>
Table stream_table(std::vector<Column> columns, std::string noun, size_t count, size_t limit,
                   Start start, MakeRow make_row) {
  struct Position {
    decltype(start()) cursor;
    size_t next = 0;
  };
  const size_t shown = std::min(limit, count);
  const auto row = [position = std::make_shared<Position>(), start, make_row](size_t index) {
    if (!position->cursor || index < position->next) *position = {start(), 0};
    for (; position->next++ < index;) position->cursor->next();
    const auto item = position->cursor->next();
    if (!item) throw Error("the log changed while it was being read");
    return Value(make_row(*item));
  };
  return {std::move(columns), shown, row, count - shown, std::move(noun)};
}

}  // namespace heapbuddy
