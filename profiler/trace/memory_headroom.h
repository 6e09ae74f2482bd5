#pragma once

#include <cstdint>
#include <optional>

// How much more memory the process can take before the kernel kills something. `root` is where
// /proc and /sys are. All of it is safe in a pause, and keeps no file open.
namespace heapbuddy {

// The least of what the machine has available and what each of the process's cgroups has left.
// Nothing if the kernel does not tell.
std::optional<uint64_t> memory_headroom(const char* root = "");

// What a copy of the process would start with.
struct CopySize {
  uint64_t private_bytes = 0;  // resident, and so the most that can be copied
  // Under strict overcommit the copy is charged in full, and the program's own mappings could fail.
  bool can_be_committed = true;
};
CopySize size_of_copy(const char* root = "");

}  // namespace heapbuddy
