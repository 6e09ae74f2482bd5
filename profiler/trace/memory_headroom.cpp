#include "profiler/trace/memory_headroom.h"

#include <fcntl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <climits>
#include <cstdio>
#include <string_view>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

// The start of one of the kernel's small files. It is empty if that cannot be read.
class KernelText {
 public:
  KernelText(const char* root, const char* top, std::string_view folder = "",
             const char* name = "") {
    std::array<char, PATH_MAX> path{};
    std::snprintf(path.data(), path.size(), "%s%s%.*s%s", root, top,
                  static_cast<int>(folder.size()), folder.data(), name);
    const File file(open(path.data(), O_RDONLY | O_CLOEXEC));
    if (file) length_ = std::max<ssize_t>(read(file.descriptor(), text_.data(), text_.size()), 0);
  }

  // The rest of the line that has `label`, which may start with a line break.
  std::optional<std::string_view> after(std::string_view label) const {
    std::string_view text(text_.data(), length_);
    const bool is_first = label.starts_with('\n') && text.starts_with(label.substr(1));
    const size_t start = is_first ? 0 : text.find(label);
    if (start == std::string_view::npos) return std::nullopt;
    text.remove_prefix(start + label.size() - (is_first ? 1 : 0));
    return text.substr(0, text.find('\n'));
  }

  std::optional<uint64_t> number(std::string_view label = "") const {
    std::string_view text = after(label).value_or("");
    text.remove_prefix(std::min(text.find_first_not_of(" \t"), text.size()));
    uint64_t value = 0;
    if (std::from_chars(text.begin(), text.end(), value).ec != std::errc()) return std::nullopt;
    return text.ends_with("kB") ? value << 10 : value;
  }

 private:
  std::array<char, 4096> text_;
  size_t length_ = 0;
};

struct CgroupVersion {
  const char* line;  // in /proc/self/cgroup, before the folder
  const char* mount;
  std::array<const char*, 2> limits;
  const char* usage;
  const char* reclaimable;  // in memory.stat
};

constexpr std::array<CgroupVersion, 2> kCgroupVersions = {{
    {"\n0::",
     "/sys/fs/cgroup",
     {"/memory.max", "/memory.high"},
     "/memory.current",
     "\ninactive_file "},
    {":memory:",
     "/sys/fs/cgroup/memory",
     {"/memory.limit_in_bytes", nullptr},
     "/memory.usage_in_bytes",
     "\ntotal_inactive_file "},
}};

// Returns `headroom`, or less.
uint64_t limit_by_cgroup(const char* root, const CgroupVersion& version, std::string_view folder,
                         uint64_t headroom) {
  const auto number = [&](const char* name, std::string_view label = "") {
    return KernelText(root, version.mount, folder, name).number(label);
  };
  uint64_t limit = UINT64_MAX;
  for (const char* name : version.limits) {
    if (name != nullptr) limit = std::min(limit, number(name).value_or(UINT64_MAX));
  }
  if (limit >> 62 != 0) return headroom;
  const uint64_t usage = number(version.usage).value_or(limit);
  if (excess(limit, usage) >= headroom) return headroom;
  const uint64_t reclaimable = number("/memory.stat", version.reclaimable).value_or(0);
  return std::min(headroom, excess(limit, excess(usage, reclaimable)));
}

}  // namespace

std::optional<uint64_t> memory_headroom(const char* root) {
  std::optional<uint64_t> headroom = KernelText(root, "/proc/meminfo").number("\nMemAvailable:");
  if (!headroom) return std::nullopt;
  const KernelText groups(root, "/proc/self/cgroup");
  for (const CgroupVersion& version : kCgroupVersions) {
    // A container may see its own cgroup at the top, whatever folder the kernel names.
    for (std::optional<std::string_view> folder = groups.after(version.line); folder;) {
      headroom = limit_by_cgroup(root, version, *folder, *headroom);
      const size_t slash = folder->rfind('/');
      folder =
          slash != std::string_view::npos ? std::optional(folder->substr(0, slash)) : std::nullopt;
    }
  }
  return headroom;
}

CopySize size_of_copy(const char* root) {
  constexpr uint64_t kStrictOvercommit = 2;
  const KernelText status(root, "/proc/self/status");
  CopySize size{status.number("\nRssAnon:").value_or(status.number("\nVmRSS:").value_or(0))};
  if (KernelText(root, "/proc/sys/vm/overcommit_memory").number() == kStrictOvercommit) {
    const KernelText memory(root, "/proc/meminfo");
    size.can_be_committed = excess(memory.number("\nCommitLimit:").value_or(0),
                                   memory.number("\nCommitted_AS:").value_or(0)) >
                            2 * status.number("\nVmData:").value_or(0);
  }
  return size;
}

}  // namespace heapbuddy
