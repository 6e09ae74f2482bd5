#pragma once

#include <string>

#include "analyzer/outline/outline.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

struct CauseDetail {
  bool has_sites = false;  // each cause lists the sites of all that it holds
  bool has_backtraces = false;
};

// "4,000 Session, +12.3 MB (3.1 MB/s)", from a cause_value().
std::string cause_title(const Value& cause);

// A list of cause_value()s, numbered.
void add_causes(Outline& outline, const Value::List& causes, CauseDetail detail = {});

// The answer of `leaks`, from diagnosis_members(). It starts with the headline.
Outline diagnosis_outline(const Value& diagnosis, CauseDetail detail = {});

}  // namespace heapbuddy
