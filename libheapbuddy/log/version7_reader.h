#pragma once

#include <memory>

#include "libheapbuddy/log/input.h"
#include "libheapbuddy/log/reader.h"

namespace heapbuddy {

std::unique_ptr<LogReader> open_version7_log(Input input);

}  // namespace heapbuddy
