#include "profiler/dumps/dump_file.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdio>
#include <string_view>
#include <vector>

#include "libheapbuddy/format/record_writer.h"
#include "profiler/output/log_file.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

constexpr std::string_view kSuffix = ".heap";

// Empty if it is not a regular file that can be read.
std::vector<uint8_t> start_of(const std::string& path, size_t count) {
  struct stat status {};
  if (stat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode)) return {};
  const File file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK));
  std::vector<uint8_t> bytes(count);
  bytes.resize(std::max<ssize_t>(read(file.descriptor(), bytes.data(), count), 0));
  return bytes;
}

void set_aside(const std::string& path) {
  const std::string stem = path.substr(0, path.size() - kSuffix.size());
  std::string kept;
  for (int number = 1; kept.empty() || is_taken(kept); ++number) {
    kept = stem + ".earlier-" + std::to_string(number) + std::string(kSuffix);
  }
  if (rename(path.c_str(), kept.c_str()) != 0) {
    throw SystemError("cannot set the earlier dump " + path + " aside", errno);
  }
  print_message("kept the heap dump of an earlier run as " + kept);
}

}  // namespace

std::optional<DumpHeader> dump_at(const std::string& path) {
  return DumpHeader::decode(start_of(path, DumpHeader::kBytes));
}

std::optional<Process> finished_run_at(const std::string& path) {
  // The Process record comes first, and begins with the pid and the start time.
  constexpr size_t kBodyOffset = kHeaderBytes + kRecordPrefixBytes;
  const std::vector<uint8_t> start = start_of(path, kBodyOffset + 2 * kMaxVarintBytes);
  const std::optional<Identity> identity = identify(start);
  if (!identity || !identity->clean_exit || identity->version < kPlainVersion ||
      start.size() < kBodyOffset) {
    return std::nullopt;
  }
  try {
    Decoder body(Bytes(start).subspan(kBodyOffset));
    Process process;
    body.get(process.pid);
    body.get(process.start_unix_us);
    return process;
  } catch (const FormatError&) {
    return std::nullopt;
  }
}

DumpFile::DumpFile(const std::string& log_path, uint64_t min_number) : number_(min_number) {
  const auto is_foreign = [](const std::string& path) { return is_taken(path) && !dump_at(path); };
  for (;; ++number_) {
    path_ = log_path + "." + std::to_string(number_) + std::string(kSuffix);
    partial_path_ = path_ + ".partial";
    if (!is_foreign(path_) && !is_foreign(partial_path_)) break;
  }
  unlink(partial_path_.c_str());
  file_ = away_from_standard_streams(
      File(open(partial_path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600)));
  if (!file_) throw SystemError("cannot write " + path_, errno);
}

DumpFile::~DumpFile() {
  if (!partial_path_.empty()) unlink(partial_path_.c_str());
}

void DumpFile::publish(const std::optional<Process>& replaced_run) {
  // The file is closed first: reading the earlier dump takes a descriptor, and the process may have
  // no other free.
  file_.close();
  if (is_taken(path_)) {
    const std::optional<DumpHeader> earlier = dump_at(path_);
    if (!earlier || !replaced_run || !earlier->is_of(*replaced_run)) set_aside(path_);
  }
  if (rename(partial_path_.c_str(), path_.c_str()) != 0) {
    throw SystemError("cannot write " + path_, errno);
  }
  partial_path_.clear();
}

}  // namespace heapbuddy
