#include "analyzer/hosts/processes.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <system_error>

namespace heapbuddy {
namespace {

std::string path_of(pid_t process, const char* file) {
  return "/proc/" + std::to_string(process) + "/" + file;
}

std::vector<std::string> entries_of(const std::string& path, char separator) {
  std::ifstream file(path);
  std::vector<std::string> entries;
  for (std::string entry; std::getline(file, entry, separator);) entries.push_back(entry);
  return entries;
}

// Ids are given out in rising order, and then from the start again.
bool is_between(pid_t first, pid_t process, pid_t last) {
  return first <= last ? first < process && process <= last : first < process || process <= last;
}

// In the middle of an exec a process has no environment, and may yet turn out to have the variable.
bool may_have(pid_t process, const std::string& name, const std::string& value) {
  Environment environment = environment_of(process);
  return environment.empty() ? access(path_of(process, "exe").c_str(), F_OK) == 0
                             : environment[name] == value;
}

}  // namespace

Environment environment_of(pid_t process) {
  Environment environment;
  for (const std::string& entry : entries_of(path_of(process, "environ"), '\0')) {
    const size_t sign = entry.find('=');
    if (sign != std::string::npos) {
      environment.emplace(entry.substr(0, sign), entry.substr(sign + 1));
    }
  }
  return environment;
}

std::set<std::string> files_mapped_by(pid_t process) {
  std::set<std::string> files;
  for (const std::string& line : entries_of(path_of(process, "maps"), '\n')) {
    if (const size_t start = line.find('/'); start != std::string::npos) {
      files.insert(line.substr(start));
    }
  }
  return files;
}

bool is_running(pid_t process) {
  for (const std::string& line : entries_of(path_of(process, "status"), '\n')) {
    if (line.starts_with("State:")) return line.find("zombie") == std::string::npos;
  }
  return false;
}

std::vector<pid_t> heirs_of(pid_t ancestor, const std::string& name, const std::string& value) {
  const std::vector<std::string> load = entries_of("/proc/loadavg", ' ');
  const pid_t latest = load.empty() ? 0 : std::atoi(load.back().c_str());
  std::vector<pid_t> heirs;
  std::error_code error;
  for (std::filesystem::directory_iterator entry("/proc", error), end; entry != end;
       entry.increment(error)) {
    const pid_t process = std::atoi(entry->path().filename().c_str());
    if (process > 0 && process != getpid() && is_between(ancestor, process, latest) &&
        may_have(process, name, value)) {
      heirs.push_back(process);
    }
  }
  return heirs;
}

}  // namespace heapbuddy
