#pragma once

#include <sys/types.h>

#include <map>
#include <set>
#include <string>
#include <vector>

// What /proc tells about the program that `run` started. A process that has ended, or belongs to
// another user, reads as empty.
namespace heapbuddy {

using Environment = std::map<std::string, std::string>;

Environment environment_of(pid_t process);
std::set<std::string> files_mapped_by(pid_t process);
bool is_running(pid_t process);

// Those that were started after `ancestor` and have inherited this variable, even if their parents
// have ended.
std::vector<pid_t> heirs_of(pid_t ancestor, const std::string& name, const std::string& value);

}  // namespace heapbuddy
