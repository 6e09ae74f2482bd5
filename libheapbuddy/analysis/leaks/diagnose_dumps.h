#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/diagnose.h"

namespace heapbuddy {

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
