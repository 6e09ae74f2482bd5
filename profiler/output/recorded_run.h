#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "libheapbuddy/format/dump_header.h"

// What the module can learn of a log or a dump from the ends of its file.
namespace heapbuddy {

struct RecordedRun {
  enum class Outcome { kFinished, kTerminated, kCrashed };

  std::string log;
  Process process;  // only its pid and start
  uint64_t duration_us = 0;
  Outcome outcome = Outcome::kCrashed;
  bool is_classic = false;
};

// Each gives nothing unless `path` is a regular file of that kind.
std::optional<RecordedRun> run_at(const std::string& path);
std::optional<DumpHeader> dump_at(const std::string& path);

}  // namespace heapbuddy
