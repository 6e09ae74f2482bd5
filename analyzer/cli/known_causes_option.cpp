#include "analyzer/cli/known_causes_option.h"

#include <fcntl.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <string>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/file.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxFileBytes = 4 << 20;

// It may be a pipe, as in --ignore <(...).
std::string read_text(const std::string& path) {
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC));
  if (!file) throw SystemError(path, errno);
  std::string text;
  std::array<char, 65'536> buffer{};
  for (ssize_t count = 0; (count = read(file.descriptor(), buffer.data(), buffer.size())) != 0;) {
    if (count < 0 && errno != EINTR) throw SystemError(path, errno);
    if (count > 0) text.append(buffer.data(), count);
    if (text.size() > kMaxFileBytes) throw Error(path + ": this is too large for a list of causes");
  }
  return text;
}

}  // namespace

KnownCauses known_causes_of(const Invocation& invocation) {
  KnownCauses known;
  for (const std::string& path : invocation.values("ignore")) {
    known.add_lines(read_text(path), path);
  }
  return known;
}

}  // namespace heapbuddy
