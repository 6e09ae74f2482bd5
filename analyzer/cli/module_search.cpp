#include "analyzer/cli/module_search.h"

#include <unistd.h>

#include <array>
#include <climits>
#include <cstdlib>

#include "install_paths.h"

namespace heapbuddy {
namespace {

std::string real_path(const std::string& path) {
  std::array<char, PATH_MAX> resolved{};
  return realpath(path.c_str(), resolved.data()) != nullptr ? resolved.data() : path;
}

}  // namespace

std::optional<std::string> find_module_folder() {
  const std::string analyzer = real_path("/proc/self/exe");
  const std::string beside = analyzer.substr(0, analyzer.rfind('/'));
  for (const std::string& folder :
       {beside, beside + "/../lib/heap-buddy", std::string(kModuleFolder)}) {
    if (access((folder + "/" + kModuleFile).c_str(), R_OK) == 0) return real_path(folder);
  }
  return std::nullopt;
}

std::string library_path_with(const std::string& folder) {
  const char* current = std::getenv("LD_LIBRARY_PATH");
  return current != nullptr && *current != '\0' ? folder + ":" + current : folder;
}

}  // namespace heapbuddy
