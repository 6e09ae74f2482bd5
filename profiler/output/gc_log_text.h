#pragma once

#include <string>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// The lines of gclog=, in one of its styles.
class GcLogText {
 public:
  enum class Style { kShort, kTable, kJsonLines };

  struct Row : Collection {
    std::string reason;
  };

  GcLogText(Style style, const Process& process) : style_(style), process_(process) {}

  // A table's first row brings its heading.
  std::string line_of(const Row& row);

  // What follows the last row; empty if this style has nothing.
  std::string ending();

 private:
  std::string short_line(const Row& row) const;
  std::string table_line(const std::string& label, const Row& row, bool is_total);
  std::string json_line(const Row& row) const;

  Style style_;
  const Process& process_;
  Row total_;
  bool has_heading_ = false;
};

}  // namespace heapbuddy
