#pragma once

#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/base/mapped_file.h"

namespace heapbuddy {

constexpr const char* kPortableRemedy =
    "use heap-buddy's portable tarball, which needs only glibc 2.17; './dev package portable' "
    "builds it";

// What the dynamic linker of a program or a process has to offer.
struct TargetLibraries {
  std::string interpreter;
  std::vector<MappedFile> loaded;  // already, or for certain
  std::function<bool(std::string_view name)> can_find;
};

struct LoadObstacle {
  std::string cause;
  std::string remedy;
};

// Why that dynamic linker would refuse the module, if the files show it. The cause lacks its
// subject: "has no libz.so.1...".
std::optional<LoadObstacle> obstacle_to_loading(const std::string& module_path,
                                                const TargetLibraries& target);

}  // namespace heapbuddy
