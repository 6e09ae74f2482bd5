#pragma once

#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "libheapbuddy/base/progress.h"
#include "libheapbuddy/model/heap_graph.h"
#include "libheapbuddy/model/profile.h"

// From what a user names, a log or a dump, to a heap.
namespace heapbuddy {

// Whether a file is a heap dump, whole or not. Throws an Error if it cannot be read.
bool is_dump(const std::string& path);

// The dumps at `paths`, the earliest first. Throws an Error unless they are different dumps of one
// process.
std::vector<std::string> in_order_of_taking(const std::vector<std::string>& paths);

// The file of a log's latest dump, or of the one with that number. Dumps are looked for in the
// log's folder, and known by the run that their header names, whatever they are called.
// Nothing if there is none and none was asked for by number; an Error if one was.
std::optional<std::string> find_dump(const Profile& profile, std::optional<uint64_t> number = {});

// The heap of find_dump(), with a note if the log tells of a later dump that has gone.
std::optional<HeapGraph> load_heap(const Profile& profile, std::optional<uint64_t> number = {},
                                   const ProgressCallback& report_progress = {},
                                   Addresses addresses = Addresses::kDrop);

// `path` is a log or a dump. Throws an Error that says how to get a dump if there is none.
HeapGraph load_heap(const std::string& path, std::optional<uint64_t> number = {},
                    const ProgressCallback& report_progress = {},
                    Addresses addresses = Addresses::kDrop);

// The same, but for a log that has holder censuses and no dump it returns the log.
std::variant<HeapGraph, Profile> load_heap_or_censuses(const std::string& path,
                                                       std::optional<uint64_t> number,
                                                       const ProgressCallback& report_progress);

// Throws an Error, naming `what`, for a heapshot of the log profiler.
void require_layouts(const HeapGraph& graph, const std::string& what);

// The log's caveats, but for that of sampling, which a report of a heap words itself.
std::vector<std::string> notes_for_heap(const Profile& profile);

}  // namespace heapbuddy
