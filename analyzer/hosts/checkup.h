#pragma once

#include <sys/types.h>

#include <string>

#include "analyzer/hosts/host.h"
#include "analyzer/terminal/page.h"

// What `doctor` prints. Each function is false if it found a problem.
namespace heapbuddy {

// Starts that command, and sees whether the module loads.
bool check_mono(Page& page, const std::string& mono);

// Makes the checks that `attach` would, and leaves the process untouched.
bool check_process(Page& page, pid_t pid);

// Says what will work, from the host's files alone: a game must not be started to be examined.
bool check_host(Page& page, const std::string& name, const Host& host);

}  // namespace heapbuddy
