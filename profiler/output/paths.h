#pragma once

#include <string>
#include <vector>

// What is at a path.
namespace heapbuddy {

// Whether a process is writing that log, or may be.
bool is_being_recorded(const std::string& path);

std::vector<std::string> names_in(const std::string& folder);  // none if it cannot be read
bool is_taken(const std::string& path);  // by anything, a dangling link included
bool is_link(const std::string& path);
bool is_same_file(const std::string& one, const std::string& other);

// The path made absolute, as the program may change its folder later.
std::string absolute_path(const std::string& path);

// The path without links. Empty, with errno set, if it leads nowhere.
std::string resolved_path(const std::string& path);

}  // namespace heapbuddy
