#pragma once

#include <string>

#include "analyzer/terminal/page.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

struct CauseDetail {
  bool has_sites = false;  // each cause lists the sites of all that it holds
  bool has_backtraces = false;
};

// "4,000 Session, +12.3 MB (3.1 MB/s)", from a cause_value().
std::string cause_title(const Value& cause);

// A list of cause_value()s, numbered, with a blank line before each.
void write_causes(Page& page, const Value::List& causes, CauseDetail detail = {});

// The answer of `leaks`, from diagnosis_members().
void write_diagnosis(Page& page, const Value& diagnosis, CauseDetail detail);

}  // namespace heapbuddy
