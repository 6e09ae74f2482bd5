#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <vector>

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

}  // namespace heapbuddy
