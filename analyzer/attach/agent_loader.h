#pragma once

#include "analyzer/attach/target_identity.h"
#include "analyzer/cli/control_client.h"

namespace heapbuddy {

// Has Mono's attach mechanism load the agent, which then listens on the control socket. A separate
// process does that, and finishes even if this one is killed. It shares this one's open files, and
// so its locks. Throws an Error.
void load_agent(const TargetProcess& target, const TargetIdentity& identity, bool trusts_handlers,
                const Deadline& deadline);

}  // namespace heapbuddy
