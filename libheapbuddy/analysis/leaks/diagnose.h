#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>

#include "libheapbuddy/analysis/leaks/diagnosis.h"
#include "libheapbuddy/analysis/leaks/live_history.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

struct DiagnosisOptions {
  Charging charging = {};
  std::string match = {};
  // This dump must be readable, and no other is used. Without it, an unreadable one is a note.
  std::optional<uint64_t> dump = {};
  uint64_t max_dump_bytes = UINT64_MAX;  // larger ones are left unread
  // Is shown each dump that was read, and whether it has the first causes found so far.
  std::function<void(const HeapGraph& graph, bool shows_causes)> on_dump = {};
  ProgressCallback report_progress = {};
};

// `history` has watched `profile` being read. This replays the log and reads up to two of its
// dumps. Throws an Error for a file without contexts.
Diagnosis diagnose(const Profile& profile, const LiveHistory& history,
                   const DiagnosisOptions& options = {});

}  // namespace heapbuddy
