#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// Another process, as /proc shows it.
class TargetProcess {
 public:
  explicit TargetProcess(pid_t pid);

  pid_t pid() const { return pid_; }
  std::string path_of(std::string_view entry) const;

  // Each is empty if it cannot be read, as when the process has ended. A later process with the
  // same pid is never read instead.
  File open(const std::string& entry, int flags = 0) const;
  std::string read(const std::string& entry) const;
  std::vector<std::string> list(const std::string& folder) const;
  // The words on the line of a status file that starts with "KEY:".
  std::vector<std::string> status(std::string_view key, const std::string& entry = "status") const;

  bool has_ended() const;
  // Throws an Error if it has ended or is stopped.
  void require_running() const;

  // Throws an Error: "process 42 " and `cause`.
  [[noreturn]] void refuse(std::string_view cause) const;

 private:
  pid_t pid_;
  File folder_;
};

// The parts of `text` between any of `separators` that are not empty.
std::vector<std::string> split(std::string_view text, std::string_view separators);

}  // namespace heapbuddy
