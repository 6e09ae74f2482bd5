#pragma once

#include <string>

#include "analyzer/cli/target_process.h"

namespace heapbuddy {

// Who a process is, to us and within its own namespaces.
struct TargetIdentity {
  uid_t user = 0;
  gid_t group = 0;
  pid_t own_pid = 0;
};

// Throws an Error unless we may attach to it: as its user, or as root.
TargetIdentity identity_of(const TargetProcess& target);

// The name that the process would find for its user. Throws an Error if it would find none.
std::string user_name_of(const TargetProcess& target, const TargetIdentity& identity);

// Whether an entry of the process in /proc is the file that `path` is to us.
bool is_same_as_ours(const TargetProcess& target, const std::string& entry,
                     const std::string& path);

}  // namespace heapbuddy
