#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/model/symbols.h"

namespace heapbuddy {

// Which assemblies are the program's own.
struct OwnCode {
  // Their names, which may hold * and ?. Without any, all but the framework's are.
  std::vector<std::string> assemblies;

  bool includes(const std::string& assembly) const;
  // The same, but by default without test runners, web hosts and well-known libraries.
  bool is_users(const std::string& assembly) const;
};

// Takes names with commas between them, in any case, with or without .dll or .exe.
OwnCode parse_own_code(const std::vector<std::string>& lists);

// Throws an Error, which lists the log's assemblies, for a name that matches none of them.
void require_known_assemblies(const OwnCode& own_code, const Symbols& symbols);

}  // namespace heapbuddy
