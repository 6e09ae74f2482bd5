#pragma once

#include <optional>
#include <string>

namespace heapbuddy {

constexpr const char* kModuleFile = "libmono-profiler-heap-buddy.so";
constexpr const char* kPreloadFile = "libheap-buddy-preload.so";

// The folder of the module that belongs to this analyzer: in a build tree, in an installation that
// was moved, or where `make install` put it. An installed one holds only our files, so putting it
// on a program's library path changes no other library that the program loads.
std::optional<std::string> find_module_folder();

// LD_LIBRARY_PATH's value with `folder` in front.
std::string library_path_with(const std::string& folder);

}  // namespace heapbuddy
