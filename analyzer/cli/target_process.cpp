#include "analyzer/cli/target_process.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <csignal>
#include <filesystem>

#include "libheapbuddy/base/error.h"

namespace heapbuddy {

TargetProcess::TargetProcess(pid_t pid)
    : pid_(pid), folder_(::open(path_of("").c_str(), O_PATH | O_DIRECTORY | O_CLOEXEC)) {}

std::string TargetProcess::path_of(std::string_view entry) const {
  return fmt::format("/proc/{}/{}", pid_, entry);
}

// An entry may lead into the process's own file system, where it could be a pipe.
File TargetProcess::open(const std::string& entry, int flags) const {
  return File(openat(folder_.descriptor(), entry.c_str(),
                     O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY | flags));
}

std::string TargetProcess::read(const std::string& entry) const {
  constexpr size_t kMaxBytes = size_t{64} << 20;
  const File file = open(entry);
  std::string text;
  std::array<char, 16384> block{};
  for (ssize_t count = 0; text.size() < kMaxBytes &&
                          (count = ::read(file.descriptor(), block.data(), block.size())) > 0;) {
    text.append(block.data(), count);
  }
  return text;
}

std::vector<std::string> TargetProcess::list(const std::string& folder) const {
  std::vector<std::string> entries;
  std::error_code error;
  for (std::filesystem::directory_iterator entry(path_of(folder), error), end; entry != end;
       entry.increment(error)) {
    entries.push_back(folder + "/" + entry->path().filename().string());
  }
  return entries;
}

std::vector<std::string> TargetProcess::status(std::string_view key,
                                               const std::string& entry) const {
  for (const std::string& line : split(read(entry), "\n")) {
    if (line.starts_with(std::string(key) + ":")) return split(line.substr(key.size() + 1), " \t");
  }
  return {};
}

bool TargetProcess::has_ended() const {
  // /proc may hide the processes of other users.
  if (!folder_) return kill(pid_, 0) != 0 && errno == ESRCH;
  const std::vector<std::string> state = status("State");
  return state.empty() || state[0] == "Z" || state[0] == "X";
}

void TargetProcess::require_running() const {
  if (has_ended()) refuse("is not running");
  if (const std::vector<std::string> state = status("State"); !state.empty() && state[0] == "T") {
    refuse("is stopped; let it continue, then try again");
  }
}

void TargetProcess::refuse(std::string_view cause) const {
  throw Error(fmt::format("process {} {}", pid_, cause));
}

std::vector<std::string> split(std::string_view text, std::string_view separators) {
  std::vector<std::string> parts;
  for (size_t start = 0; start < text.size();) {
    const size_t end = std::min(text.find_first_of(separators, start), text.size());
    if (end > start) parts.emplace_back(text.substr(start, end - start));
    start = end + 1;
  }
  return parts;
}

}  // namespace heapbuddy
