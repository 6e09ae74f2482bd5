#pragma once

#include <string>

#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// The report as one file: report.html with its style, its script and an overview_of() inside.
std::string html_document(const Value& overview);

}  // namespace heapbuddy
