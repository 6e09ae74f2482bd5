#pragma once

#include <memory>

#include "libheapbuddy/read/dump_reader.h"
#include "libheapbuddy/read/log_reader.h"

// Files of Mono's own log profiler. docs/log-profiler.md says what they can and cannot tell.
namespace heapbuddy::mlpd {

bool is_mlpd(Input& input);

// Each heapshot reads as a Dump and a census. Throws an Error as heapbuddy::open_log() does.
std::unique_ptr<LogReader> open_log(Input input);

// Delivers the heapshot of that Dump as read_dump() would. Throws an Error if there is none.
void read_heapshot(const InputFile& file, uint64_t number, DumpSink& sink,
                   const ProgressCallback& report_progress);

}  // namespace heapbuddy::mlpd
