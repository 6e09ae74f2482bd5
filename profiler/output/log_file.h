#pragma once

#include <string>

#include "libheapbuddy/format/settings.h"
#include "profiler/support/held_file.h"

namespace heapbuddy {

// Opens the log, empty, private and locked, without ever losing anything:
//  - an earlier run's log is set aside along with its dumps;
//  - one that a running process holds sends this process to PATH.<pid>;
//  - any other regular file that is not empty is refused, with an Error.
// For the classic format, so is a PATH.types that did not come with a classic log at PATH.
HeldFile create_log_file(const std::string& path, const Settings& settings);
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

}  // namespace heapbuddy
