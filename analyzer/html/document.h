#pragma once

#include <string>

#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// The report as one file: report.html with its style, its script and an page_data_of() inside.
std::string html_document(const Value& page_data);

}  // namespace heapbuddy
