#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/leaks/causes/known_causes.h"
#include "libheapbuddy/analysis/leaks/series/live_history.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/heap_graph.h"

namespace heapbuddy {

struct DiagnosisOptions {
  Charging charging = {};
  std::string match = {};
  KnownCauses known = {};
  // This dump must be readable, and no later census is used. Without it, an unreadable one is a
  // note.
  std::optional<uint64_t> dump = {};
  uint64_t max_dump_bytes = UINT64_MAX;  // larger ones are left unread
  ProgressCallback report_progress = {};
};

// `history` has watched `profile` being read. Dumps are read only where the log has no census of
// their moment. Throws an Error for a file without contexts.
Diagnosis diagnose(const Profile& profile, const LiveHistory& history,
                   const DiagnosisOptions& options = {});

// The answer of `leaks` for dumps without a log.
struct DumpDiagnosis {
  Diagnosis diagnosis;
  HeapGraph latest;
  Profile profile;  // has only the process and its names, for the causes' sites
  size_t dump_count = 0;
  DumpEnd first;
  uint64_t first_bytes = 0;
  bool has_collected = false;  // by itself, between the dumps
};

// Compares dumps of one process by holder. One dump gives no verdict. Throws an Error.
DumpDiagnosis diagnose_dumps(const std::vector<std::string>& paths,
                             const DiagnosisOptions& options);

}  // namespace heapbuddy
