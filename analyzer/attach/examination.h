#pragma once

#include <string>

#include "analyzer/cli/target_process.h"

namespace heapbuddy {

// Makes sure that SIGQUIT would start Mono's attach mechanism and do nothing else, and that the
// process could load `module_path`. Returns the thread to send it to, or throws an Error that names
// the obstacle. `trusts_handlers` passes over a handler that the program only may have.
pid_t examine_for_attach(const TargetProcess& target, const std::string& module_path,
                         bool trusts_handlers);

// Whether SIGQUIT is in one of the sets of a thread's status, such as "SigPnd".
bool has_sigquit_in(const TargetProcess& target, pid_t thread, const char* set);

}  // namespace heapbuddy
