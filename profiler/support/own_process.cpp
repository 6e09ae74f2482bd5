#include "profiler/support/own_process.h"

#include <dirent.h>
#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>
#include <memory>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {
namespace {

// Without the byte that ends it.
std::optional<std::string> read_kernel_text(const std::string& path, size_t max_bytes) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  std::string text(max_bytes, '\0');
  const ssize_t length = read(file.descriptor(), text.data(), text.size());
  if (length <= 0) return std::nullopt;
  text.resize(length - 1);
  return text;
}

}  // namespace

std::string command_line() {
  std::string words = read_kernel_text("/proc/self/cmdline", kMaxStringBytes).value_or("");
  std::replace(words.begin(), words.end(), '\0', ' ');
  return words;
}

bool runs_in_mono_itself() {
  std::array<char, PATH_MAX> path{};
  if (readlink("/proc/self/exe", path.data(), path.size() - 1) < 0) return false;
  const std::string_view executable = path.data();
  const std::string_view name = executable.substr(executable.rfind('/') + 1);
  return name == "mono" || name.starts_with("mono-sgen") || name.starts_with("mono-boehm");
}

std::optional<size_t> count_threads_named(std::string_view name) {
  const std::string folder = "/proc/self/task/";
  const std::unique_ptr<DIR, int (*)(DIR*)> listing(opendir(folder.c_str()), closedir);
  if (!listing) return std::nullopt;
  size_t count = 0;
  while (const dirent* entry = readdir(listing.get())) {
    if (entry->d_name[0] == '.') continue;
    const auto its_name = read_kernel_text(folder + entry->d_name + "/comm", NAME_MAX);
    // A thread may have ended since it was listed.
    if (!its_name && access((folder + entry->d_name).c_str(), F_OK) == 0) {
      return std::nullopt;
    }
    if (its_name == name) ++count;
  }
  return count;
}

bool is_forked_from(uint64_t pid) { return static_cast<uint64_t>(getpid()) != pid; }

}  // namespace heapbuddy
