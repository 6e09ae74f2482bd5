#pragma once

#include <string>

#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/report/report.h"

// What the reports of a dump have in common.
namespace heapbuddy {

constexpr const char* kNoOriginsNote =
    "The process was attached to, not recorded, so allocation sites and ages are missing.";

// The fields that say which dump this is, and its caveats.
Report start_heap_report(const HeapGraph& graph);

// "dump 2 (snapshot, at 1.50 s)"
std::string describe_dump(const HeapGraph& graph);

// backtrace_members(), and whether the site is "recorded" at all.
Value::Object site_members(const Symbols& symbols, StackId stack);
inline Value::Object site_members(const HeapGraph& graph, StackId stack) {
  return site_members(graph.symbols, stack);
}

// Empty if the dump holds all contents.
std::string contents_caveat(const HeapGraph& graph);

}  // namespace heapbuddy
