#include "libheapbuddy/model/own_code.h"

#include <fmt/format.h>
#include <glib.h>

#include <algorithm>
#include <memory>
#include <set>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/framework.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/resource_records.h"

namespace heapbuddy {
namespace {

bool matches(const std::string& pattern, const std::string& assembly) {
  return g_pattern_match_simple(valid_utf8(pattern).c_str(),
                                valid_utf8(ascii_lower(assembly)).c_str()) != 0;
}

}  // namespace

bool OwnCode::includes(const std::string& assembly) const {
  if (assemblies.empty()) return !is_framework_assembly(assembly);
  return std::ranges::any_of(
      assemblies, [&](const std::string& pattern) { return matches(pattern, assembly); });
}

bool OwnCode::is_users(const std::string& assembly) const {
  return includes(assembly) && (!assemblies.empty() || !is_well_known_library(assembly));
}

OwnCode parse_own_code(const std::vector<std::string>& lists) {
  OwnCode own_code;
  for (const std::string& list : lists) {
    const std::unique_ptr<char*, void (*)(char**)> parts(g_strsplit(list.c_str(), ",", 0),
                                                         g_strfreev);
    for (char** part = parts.get(); *part != nullptr; ++part) {
      std::string name = ascii_lower(g_strstrip(*part));
      if (name.ends_with(".dll") || name.ends_with(".exe")) {
        name = name.substr(0, name.size() - 4).substr(name.find_last_of("/\\") + 1);
      }
      if (!name.empty()) own_code.assemblies.push_back(name);
    }
  }
  return own_code;
}

void require_known_assemblies(const OwnCode& own_code, const Symbols& symbols) {
  if (own_code.assemblies.empty()) return;
  std::set<std::string> known;
  for (MethodId method = 0; method < symbols.method_count(); ++method) {
    known.insert(symbols.method(method).assembly);
  }
  known.erase("");
  known.erase(kNativeAssembly);
  for (const std::string& pattern : own_code.assemblies) {
    if (std::ranges::any_of(known,
                            [&](const std::string& name) { return matches(pattern, name); })) {
      continue;
    }
    throw Error(fmt::format("--mine: no backtrace has an assembly '{}'; there are {}", pattern,
                            known.empty() ? "none" : fmt::format("{}", fmt::join(known, ", "))));
  }
}

}  // namespace heapbuddy
