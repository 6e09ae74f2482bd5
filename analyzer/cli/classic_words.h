#pragma once

#include <string>

#include "analyzer/cli/invocation.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {

constexpr const char* kClassicOperands = "[LOG] [WORD]...";

struct TableRequest {
  std::string log;
  Selection selection;
  bool whole_names = false;
};

// Reads operands such as `out.log 50 sorted by average age matching System.Xml`, on top of the
// options. The last setting wins. An unknown word is passed over, as it always was, with a warning.
TableRequest read_classic_words(const Invocation& invocation);

}  // namespace heapbuddy
