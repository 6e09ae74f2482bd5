#pragma once

#include <cstdint>
#include <string>

#include "libheapbuddy/base/file.h"

namespace heapbuddy {

// LOG.N.heap, which appears whole or not at all. Of what has that name already:
//  - a dump, whose log the user must have moved, is renamed;
//  - anything else stays, and the next number is taken.
class DumpFile {
 public:
  // Both throw an Error.
  DumpFile(const std::string& log_path, uint64_t min_number);
  void publish();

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
