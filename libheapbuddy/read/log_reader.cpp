#include "libheapbuddy/read/log_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/input.h"
#include "libheapbuddy/read/tagged_log_reader.h"

namespace heapbuddy {
namespace {

constexpr std::string_view kLogProfilerMagic = "\x01ZPM";

}  // namespace

std::unique_ptr<LogReader> open_log(const InputFile& file) {
  const std::string& path = file.path();
  Input input(file);
  const Bytes start = input.peek(kIdentityBytes);
  if (start.empty()) throw Error(path + ": the file is empty");
  if (text_of(start).starts_with(kLogProfilerMagic)) {
    throw Error(path +
                ": a file of Mono's own log profiler (.mlpd), which mprof-report reads. For "
                "heap-buddy, record again: heap-buddy run -o out.log -- mono app.exe");
  }
  if (start.size() < kIdentityBytes && start.size() >= sizeof(kMagic) &&
      load_little_endian<uint32_t>(start.data()) == kMagic) {
    throw Error(path + ": the file ends inside its header");
  }
  const std::optional<classic::FileHeader> header = classic::peek_header(input);
  if (!header) {
    if (identify(input.peek(kIdentityBytes)).value_or(Identity{}).label == kDumpLabel) {
      throw Error(path + ": a heap dump, not a log; use 'retained' or 'why', or name its log");
    }
    if (classic::is_type_table(input)) return classic::open_type_table(std::move(input));
    if (std::ranges::all_of(input.peek(kHeaderBytes), [](uint8_t byte) { return byte == 0; })) {
      throw Error(
          fmt::format("{}: not a heap-buddy log: it begins with zeros, {}", path, kTruncationHint));
    }
    throw Error(path + ": not a heap-buddy log");
  }
  if (header->is_summary) return classic::open_summary(std::move(input), *header);
  if (header->version < kPlainVersion) return classic::open_log(std::move(input), *header);
  if (header->version > kPackedVersion) {
    throw Error(fmt::format("{}: version {} is newer than this heap-buddy reads ({}); upgrade it",
                            path, header->version, kPackedVersion));
  }
  return open_tagged_log(std::move(input));
}

}  // namespace heapbuddy
