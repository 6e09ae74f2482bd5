#include "analyzer/cli/module_needs.h"

#include <fmt/format.h>

#include <cstring>
#include <map>

#include "libheapbuddy/process/elf_symbols.h"

namespace heapbuddy {

std::optional<LoadObstacle> obstacle_to_loading(const std::string& module_path,
                                                const TargetLibraries& target) {
  if (target.interpreter.find("/ld-musl") != std::string::npos) {
    return LoadObstacle{"runs on musl, and the module needs glibc", "use a Mono built for glibc"};
  }
  std::map<std::string_view, std::set<std::string_view>> defined;
  for (const MappedFile& library : target.loaded) {
    ElfLinkage linkage = read_elf_linkage(library.bytes());
    defined.try_emplace(linkage.soname, std::move(linkage.versions));
  }
  const MappedFile module(module_path);
  std::string newest_lacking;
  std::string_view old_library;
  std::string_view absent_library;
  for (const auto& [name, versions] : read_elf_linkage(module.bytes()).needs) {
    const auto library = defined.find(name);
    if (library == defined.end() && !target.can_find(name)) absent_library = name;
    // The dynamic linker accepts a library that has no versions at all.
    if (library == defined.end() || library->second.empty()) continue;
    for (const std::string_view version : versions) {
      if (!library->second.contains(version) &&
          strverscmp(std::string(version).c_str(), newest_lacking.c_str()) > 0) {
        newest_lacking = version;
        old_library = name;
      }
    }
  }
  if (!old_library.empty()) {
    return LoadObstacle{fmt::format("has a {} that is too old for the module, which needs {}",
                                    old_library, newest_lacking),
                        kPortableRemedy};
  }
  if (absent_library.empty()) return std::nullopt;
  return LoadObstacle{fmt::format("has no {}, which the module needs", absent_library),
                      fmt::format("install that there, or {}", kPortableRemedy)};
}

}  // namespace heapbuddy
