#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>

#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/settings.h"

namespace heapbuddy {

// Deletes the dumps that a new one replaces: the previous peak, and what keep-dumps has no room
// for. The run's first dump and its peak are not counted. The dumps of earlier runs with the same
// PATH are, so that restarts do not add up; those of a run that is still recording are left alone.
class DumpRetention {
 public:
  // The settings and the process must outlive it. `log_path` is absolute.
  DumpRetention(const Settings& settings, const Process& process, std::string log_path);

  // Call it once the file is in place. Returns the number of the dump of this run that keep-dumps
  // deleted, if any.
  std::optional<uint64_t> add(uint64_t number, const std::string& path, bool is_peak);

 private:
  struct OwnDump {
    uint64_t number;
    std::string path;
  };

  void trim_earlier_runs(uint64_t room) const;
  bool is_of_ended_run(const std::string& folder, const std::string& name,
                       const DumpHeader& header) const;

  const Settings& settings_;
  const Process& process_;
  const std::string log_path_;
  bool has_first_ = false;
  std::string peak_path_;
  std::deque<OwnDump> latest_;
};

}  // namespace heapbuddy
