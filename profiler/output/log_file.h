#pragma once

#include <string>
#include <vector>

#include "profiler/support/held_file.h"

namespace heapbuddy {

// Opens the log, empty, private and locked, without ever losing anything:
//  - a finished log is replaced;
//  - an unfinished one is evidence, and is renamed along with its dumps;
//  - one that a running process holds sends this process to PATH.<pid>;
//  - any other regular file that is not empty is refused, with an Error.
// With `has_types_file`, so is a PATH.types that did not come with a classic log at PATH.
HeldFile create_log_file(const std::string& path, bool has_types_file);
HeldFile create_types_file(const std::string& log_path);

// An empty, locked file that is to take the place of `log`, with its permissions. One that a killed
// run left at `path` is removed; any other file there is refused, with an Error.
File create_replacement_file(const std::string& path, const HeldFile& log);

// A child that inherits MONO_ENV_OPTIONS may start after this process has finished its log. This
// sets an environment variable that makes such a child write PATH.<pid> too.
void reserve_against_children(const std::string& path);

// The module never fills a disk, as the program may need to write too. A dump leaves more room than
// the log does, so that the log can go on after a dump has failed.
bool leaves_room_on_disk(int descriptor, uint64_t bytes);
uint64_t disk_reserve_for_dump(int descriptor);

// Whether a process is writing that log, or may be.
bool is_being_recorded(const std::string& path);

std::vector<std::string> names_in(const std::string& folder);  // none if it cannot be read
bool is_taken(const std::string& path);  // by anything, a dangling link included
bool is_same_file(const std::string& one, const std::string& other);

// The path made absolute, as the program may change its folder later.
std::string absolute_path(const std::string& path);

}  // namespace heapbuddy
