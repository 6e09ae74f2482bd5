#include "libheapbuddy/log/limits.h"

#include <string>

#include "libheapbuddy/log/encoding.h"

namespace heapbuddy {

void require_room(const char* what, size_t count, size_t most) {
  if (count >= most) throw FormatError("more than " + std::to_string(most) + " " + what);
}

void require_defined(const char* kind, uint64_t id, size_t count) {
  if (id >= count) throw FormatError(kind + (" " + std::to_string(id)) + " is not defined");
}

}  // namespace heapbuddy
