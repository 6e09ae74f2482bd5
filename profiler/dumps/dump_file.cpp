#include "profiler/dumps/dump_file.h"

#include <fcntl.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <string_view>

#include "libheapbuddy/base/error.h"
#include "profiler/output/paths.h"
#include "profiler/output/recorded_run.h"
#include "profiler/support/messages.h"

namespace heapbuddy {
namespace {

constexpr std::string_view kSuffix = ".heap";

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

void DumpFile::publish() {
  // The file is closed first: reading other dumps takes a descriptor, and the process may have no
  // other free.
  file_.close();
  if (is_taken(path_)) set_aside(path_);
  if (rename(partial_path_.c_str(), path_.c_str()) != 0) {
    throw SystemError("cannot write " + path_, errno);
  }
  partial_path_.clear();
}

}  // namespace heapbuddy
