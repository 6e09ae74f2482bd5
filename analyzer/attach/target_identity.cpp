#include "analyzer/attach/target_identity.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <pwd.h>
#include <sys/stat.h>
#include <unistd.h>

#include <vector>

namespace heapbuddy {
namespace {

// Our id of a user, as the process's user namespace has it.
uint64_t own_user_id(const TargetProcess& target, uid_t user) {
  if (is_same_as_ours(target, "ns/user", "/proc/self/ns/user")) return user;
  const std::vector<std::string> numbers = split(target.read("uid_map"), " \n");
  for (size_t index = 0; index + 2 < numbers.size(); index += 3) {
    const uint64_t offset = user - std::stoull(numbers[index + 1]);
    if (offset < std::stoull(numbers[index + 2])) return std::stoull(numbers[index]) + offset;
  }
  return user;
}

}  // namespace

TargetIdentity identity_of(const TargetProcess& target) {
  const std::vector<std::string> users = target.status("Uid");
  const std::vector<std::string> groups = target.status("Gid");
  const std::vector<std::string> pids = target.status("NSpid");
  const std::vector<std::string> leader = target.status("Tgid");
  target.require_running();
  if (users.size() < 2 || groups.size() < 2 || leader.empty()) {
    target.refuse("belongs to another user; attach as that user, or as root");
  }
  if (std::stoi(leader[0]) != target.pid()) target.refuse("is a thread of process " + leader[0]);
  const TargetIdentity identity{static_cast<uid_t>(std::stoul(users[1])),
                                static_cast<gid_t>(std::stoul(groups[1])),
                                pids.empty() ? target.pid() : std::stoi(pids.back())};
  if (geteuid() != 0 && geteuid() != identity.user) {
    target.refuse(
        fmt::format("belongs to user {}; attach as that user, or as root", identity.user));
  }
  if (!target.open("root", O_PATH)) {
    target.require_running();
    target.refuse("may not be examined by this user; attach as root, with CAP_SYS_PTRACE");
  }
  return identity;
}

std::string user_name_of(const TargetProcess& target, const TargetIdentity& identity) {
  const uint64_t user = own_user_id(target, identity.user);
  for (const std::string& line : split(target.read("root/etc/passwd"), "\n")) {
    const size_t name_end = line.find(':');
    const size_t password_end = line.find(':', name_end + 1);
    if (password_end != std::string::npos &&
        line.substr(password_end).starts_with(fmt::format(":{}:", user))) {
      return line.substr(0, name_end);
    }
  }
  // Other sources of names can be asked only if they are ours too.
  if (is_same_as_ours(target, "root/etc/nsswitch.conf", "/etc/nsswitch.conf")) {
    if (const passwd* entry = getpwuid(user)) return entry->pw_name;
  }
  target.refuse(fmt::format(
      "runs as user {}, who has no entry in its /etc/passwd, and Mono would abort on that", user));
}

bool is_same_as_ours(const TargetProcess& target, const std::string& entry,
                     const std::string& path) {
  struct stat theirs {};
  struct stat ours {};
  return stat(target.path_of(entry).c_str(), &theirs) == 0 && stat(path.c_str(), &ours) == 0 &&
         theirs.st_dev == ours.st_dev && theirs.st_ino == ours.st_ino;
}

}  // namespace heapbuddy
