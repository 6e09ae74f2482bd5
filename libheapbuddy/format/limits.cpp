#include "libheapbuddy/format/limits.h"

#include <string>

#include "libheapbuddy/format/encoding.h"

namespace heapbuddy {

void require_room(const char* what, size_t count, size_t max) {
  if (count >= max) throw FormatError("more than " + std::to_string(max) + " " + what);
}

void require_defined(const char* kind, uint64_t id, size_t count) {
  if (id >= count) throw FormatError(kind + (" " + std::to_string(id)) + " is not defined");
}

}  // namespace heapbuddy
