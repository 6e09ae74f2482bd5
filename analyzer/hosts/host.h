#pragma once

#include <optional>
#include <string>

#include "analyzer/cli/module_needs.h"
#include "analyzer/hosts/binary.h"

namespace heapbuddy {

// What the files of a program tell about its Mono.
struct Host {
  std::optional<Binary> program;  // nothing for a script or a folder
  std::optional<Binary> runtime;  // the program itself if Mono is linked into it
  bool is_il2cpp = false;

  // Whether it is `mono` itself, under that name or a longer one.
  bool is_mono() const;
  // Whether its own files show that it embeds Mono, and it can take a preloaded library.
  bool is_preloaded_by_default() const;

  // Why its Mono will not even load the module.
  std::optional<LoadObstacle> obstacle() const;
};

// Whether "mono" is a word of the file's name, as in mono-sgen but not in monopoly.
bool is_named_mono(const std::string& path);

// Looks only at the program, which may be named as to a shell, and at Unity's folder beside it.
Host glance_at_host(const std::string& name);

// The same, and then at the libraries that it links and in its folder. `name` may also be a library
// or a folder.
Host search_host(const std::string& name);

}  // namespace heapbuddy
