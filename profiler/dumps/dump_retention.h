#pragma once

#include <cstdint>
#include <deque>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/format/dump_header.h"
#include "libheapbuddy/format/settings.h"
#include "profiler/support/clock.h"

namespace heapbuddy {

// Deletes the dumps that a new one replaces: the previous peak, and what keep-dumps has no room
// for. The run's first dump and its peak are not counted. The dumps of earlier runs with the same
// PATH are, so that restarts do not add up. Left alone are those of a run that is still recording,
// and those of the long_runs(), which failed restarts would otherwise displace.
class DumpRetention {
 public:
  // The settings, the process and the clock must outlive it. `log_path` is absolute.
  DumpRetention(const Settings& settings, const Process& process, const RunClock& clock,
                std::string log_path);

  // Call it once the file is in place. Returns the number of the dump of this run that keep-dumps
  // deleted, if any.
  std::optional<uint64_t> add(uint64_t number, const std::string& path, bool is_peak);

 private:
  struct OwnDump {
    uint64_t number;
    std::string path;
  };

  struct EarlierDump {
    DumpHeader header;
    std::string path;
  };

  void trim_earlier_runs(uint64_t room) const;
  void spare_long_runs(std::vector<EarlierDump>& dumps) const;
  bool is_of_ended_run(const std::string& folder, const std::string& name,
                       const DumpHeader& header) const;

  const Settings& settings_;
  const Process& process_;
  const RunClock& clock_;
  const std::string log_path_;
  bool has_first_ = false;
  std::string peak_path_;
  std::deque<OwnDump> latest_;
};

}  // namespace heapbuddy
