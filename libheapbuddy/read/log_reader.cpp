#include "libheapbuddy/read/log_reader.h"

#include <fmt/core.h>

#include <algorithm>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/encoding.h"
#include "libheapbuddy/read/classic_readers.h"
#include "libheapbuddy/read/foreign_files.h"
#include "libheapbuddy/read/input.h"
#include "libheapbuddy/read/mlpd_reader.h"
#include "libheapbuddy/read/tagged_log_reader.h"

namespace heapbuddy {

std::unique_ptr<LogReader> open_log(const InputFile& file) {
  const std::string& path = file.path();
  Input input(file);
  if (mlpd::is_mlpd(input)) return mlpd::open_log(std::move(input));
  const Bytes start = input.peek(kIdentityBytes);
  if (start.empty()) throw Error(path + ": the file is empty");
  if (start.size() < kIdentityBytes && start.size() >= sizeof(kMagic) &&
      load_little_endian<uint32_t>(start.data()) == kMagic) {
    throw Error(path + ": the file ends inside its header");
  }
  const std::optional<classic::FileHeader> header = classic::peek_header(input);
  if (!header) {
    if (identify(input.peek(kIdentityBytes)).value_or(Identity{}).label == kDumpLabel) {
      throw Error(path + ": a heap dump, not a log; use 'retained' or 'why', or name its log");
    }
    refuse_foreign_contents(input);
    if (classic::is_type_table(input)) return classic::open_type_table(std::move(input));
    refuse_foreign_name(path);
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
