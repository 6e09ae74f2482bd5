#include "analyzer/html/own_assemblies.h"

#include <set>
#include <string>

#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {

OwnCode own_assemblies(const Symbols& symbols, const OwnCode& given) {
  if (!given.assemblies.empty()) return given;
  std::set<std::string> names;
  for (FrameId id = 0; id < symbols.frame_count(); ++id) {
    const FrameDefinition& frame = symbols.frame(id);
    const std::string& name = symbols.method(frame.method).assembly;
    if (frame.file != kNoFile && (name.starts_with("Microsoft.") || name.starts_with("Mono."))) {
      names.insert(name);
    }
  }
  if (names.empty()) return given;
  for (MethodId method = 0; method < symbols.method_count(); ++method) {
    const std::string& name = symbols.method(method).assembly;
    if (!name.empty() && given.includes(name)) names.insert(name);
  }
  OwnCode own_code;
  for (const std::string& name : names) own_code.assemblies.push_back(ascii_lower(name));
  return own_code;
}

}  // namespace heapbuddy
