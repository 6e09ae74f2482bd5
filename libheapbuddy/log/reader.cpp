#include "libheapbuddy/log/reader.h"

#include <fmt/core.h>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/log/encoding.h"
#include "libheapbuddy/log/input.h"
#include "libheapbuddy/log/version7_reader.h"

namespace heapbuddy {

std::unique_ptr<LogReader> open_log(const std::string& path) {
  Input input(path);
  const Bytes start = input.peek(kIdentityBytes);
  if (start.empty()) throw Error(path + ": the file is empty");
  if (start.size() < kIdentityBytes && start.size() >= sizeof(kMagic) &&
      load_little_endian<uint32_t>(start.data()) == kMagic) {
    throw Error(path + ": the file ends inside its header");
  }
  const std::optional<Identity> identity = identify(start);
  if (!identity || identity->label != kLogLabel) throw Error(path + ": not a heap-buddy log");
  if (identity->version > kFormatVersion) {
    throw Error(fmt::format("{}: version {} is newer than this heap-buddy reads ({}); upgrade it",
                            path, identity->version, kFormatVersion));
  }
  if (identity->version < kFormatVersion) {
    throw Error(fmt::format("{}: cannot read version {} logs", path, identity->version));
  }
  return open_version7_log(std::move(input));
}

}  // namespace heapbuddy
