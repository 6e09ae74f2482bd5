#pragma once

#include "analyzer/cli/control_client.h"

namespace heapbuddy {

// A connection to the process's control socket, after loading the agent if there is no such socket
// yet. Throws an Error.
File connect_to_agent(const TargetProcess& target, bool trusts_handlers, const Deadline& deadline);

}  // namespace heapbuddy
