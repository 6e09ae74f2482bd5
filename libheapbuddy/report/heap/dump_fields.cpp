#include "libheapbuddy/report/heap/dump_fields.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/collector_traits.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/report/backtrace_fields.h"

namespace heapbuddy {

Report start_heap_report(const HeapGraph& graph) {
  Report report;
  report.fields = {{"dump", graph.header.number},
                   {"file", graph.path},
                   {"trigger", graph.start.trigger},
                   {"gc", graph.end.collection},
                   {"time_ms", milliseconds_of_us(graph.end.time_us)},
                   {"heap_objects", graph.size()},
                   {"heap_bytes", graph.total_bytes},
                   {"sampled", bool{graph.process.sampling}},
                   {"attached", !graph.is_of_recorded_run()}};
  report.notes = graph.notes;
  if (!graph.is_of_recorded_run()) report.notes.emplace_back(kNoOriginsNote);
  if (graph.process.sampling) {
    report.notes.push_back(fmt::format(
        "The run recorded {}. The dump has every object{}, but only the "
        "sampled ones have an allocation site and an age.",
        describe_sampling(graph.process.sampling),
        collector_traits(graph.process).has_heap_walk ? "" : " that the program can reach"));
  }
  if (graph.dangling_references != 0) {
    report.notes.push_back(fmt::format("{} led to no object of the dump.",
                                       count_of(graph.dangling_references, "reference")));
  }
  return report;
}

std::string describe_dump(const HeapGraph& graph) {
  if (graph.is_heapshot()) {
    return fmt::format("heapshot {} (at {})", graph.header.number,
                       format_milliseconds(milliseconds_of_us(graph.end.time_us)));
  }
  return fmt::format("dump {} ({}, at {})", graph.header.number, graph.start.trigger,
                     format_milliseconds(milliseconds_of_us(graph.end.time_us)));
}

Value::Object site_members(const Symbols& symbols, StackId stack) {
  Value::Object members{{"recorded", stack != kNoSite}};
  append(members, backtrace_members(symbols, stack == kNoSite ? kEmptyStack : stack));
  return members;
}

std::string contents_caveat(const HeapGraph& graph) {
  if (!graph.start.has_contents) {
    return "The dump was taken with contents=off, so it has references but no values.";
  }
  if (!graph.start.max_content_bytes) return "";
  return fmt::format("The dump holds only the first {} of each object's contents.",
                     format_bytes(*graph.start.max_content_bytes));
}

}  // namespace heapbuddy
