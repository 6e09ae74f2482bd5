#include "profiler/output/recorded_run.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <vector>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/record_writer.h"

namespace heapbuddy {
namespace {

enum class Side { kStart, kEnd };

// At most `count` bytes. Empty if it is not a regular file that can be read.
std::vector<uint8_t> read_side(const std::string& path, Side side, size_t count) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  const auto offset = static_cast<off_t>(side == Side::kEnd ? excess(status.st_size, count) : 0);
  std::vector<uint8_t> bytes(count);
  bytes.resize(std::max<ssize_t>(pread(file.descriptor(), bytes.data(), count, offset), 0));
  return bytes;
}

// Whether the last record is an End that names a signal. Throws a FormatError.
bool was_terminated(const std::string& path) {
  const std::vector<uint8_t> tail =
      read_side(path, Side::kEnd, kRecordPrefixBytes + 3 * kMaxVarintBytes + kRecordChecksumBytes);
  const Bytes unchecked = Bytes(tail).first(excess(tail.size(), kRecordChecksumBytes));
  for (Bytes record = unchecked; record.size() > kRecordPrefixBytes; record = record.subspan(1)) {
    if (record[0] == static_cast<uint8_t>(End::kTag) &&
        checksum(record) == load_little_endian<uint32_t>(&tail[unchecked.size()])) {
      return Decoder(record.subspan(kRecordPrefixBytes)).read<End>().signal.has_value();
    }
  }
  return false;
}

// A classic or damaged header has no times, so the file's own stand in for them.
void take_times_from_file(RecordedRun& run) {
  struct statx status {};
  if (statx(AT_FDCWD, run.log.c_str(), 0, STATX_BTIME | STATX_MTIME, &status) != 0) return;
  const auto microseconds = [](const statx_timestamp& time) {
    return static_cast<uint64_t>(time.tv_sec) * 1'000'000 + time.tv_nsec / 1000;
  };
  const bool has_birth = (status.stx_mask & STATX_BTIME) != 0;
  run.process.start_unix_us = microseconds(has_birth ? status.stx_btime : status.stx_mtime);
  run.duration_us = excess(microseconds(status.stx_mtime), run.process.start_unix_us);
}

}  // namespace

std::optional<RecordedRun> run_at(const std::string& path) {
  // The Process record comes first, and begins with the pid and the start time.
  constexpr size_t kBodyOffset = kHeaderBytes + kRecordPrefixBytes;
  const std::vector<uint8_t> start =
      read_side(path, Side::kStart, kBodyOffset + 2 * kMaxVarintBytes);
  const std::optional<Identity> identity = identify(start);
  if (!identity || identity->label != kLogLabel) return std::nullopt;
  RecordedRun run;
  run.log = path;
  run.is_classic = identity->version < kPlainVersion;
  if (identity->clean_exit) run.outcome = RecordedRun::Outcome::kFinished;
  take_times_from_file(run);
  if (run.is_classic || start.size() < kBodyOffset) return run;

  HeaderBytes bytes;
  std::copy_n(start.begin(), bytes.size(), bytes.begin());
  if (const std::optional<Header> header = decode_header(bytes)) run.duration_us = header->time_us;
  try {
    Decoder body(Bytes(start).subspan(kBodyOffset));
    body.get(run.process.pid);
    body.get(run.process.start_unix_us);
    if (was_terminated(path)) run.outcome = RecordedRun::Outcome::kTerminated;
  } catch (const FormatError&) {
    // A damaged log is still a log, and is kept like any other.
  }
  return run;
}

std::optional<DumpHeader> dump_at(const std::string& path) {
  return DumpHeader::decode(read_side(path, Side::kStart, DumpHeader::kBytes));
}

}  // namespace heapbuddy
