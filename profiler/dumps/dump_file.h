#pragma once

#include <optional>
#include <string>

#include "libheapbuddy/base/file.h"
#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {

std::optional<DumpHeader> dump_at(const std::string& path);

// The run whose log is at `path`, if that is a finished one.
std::optional<Process> finished_run_at(const std::string& path);

// LOG.N.heap, which appears whole or not at all. Of what has that name already:
//  - a dump of `replaced_run` is replaced, as its log was;
//  - any other dump may be evidence of a crash, and is renamed;
//  - anything else stays, and the next number is taken.
class DumpFile {
 public:
  // Both throw an Error.
  DumpFile(const std::string& log_path, uint64_t min_number);
  void publish(const std::optional<Process>& replaced_run);

  DumpFile(const DumpFile&) = delete;
  DumpFile& operator=(const DumpFile&) = delete;
  ~DumpFile();

  uint64_t number() const { return number_; }
  const std::string& path() const { return path_; }
  int descriptor() const { return file_.descriptor(); }

 private:
  uint64_t number_;
  std::string path_;
  std::string partial_path_;
  File file_;
};

}  // namespace heapbuddy
