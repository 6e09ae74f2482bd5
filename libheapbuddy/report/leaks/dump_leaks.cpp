#include "libheapbuddy/report/leaks/dump_leaks.h"

#include <fmt/format.h>

#include <string>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/heap/dump_fields.h"
#include "libheapbuddy/report/leaks/causes.h"
#include "libheapbuddy/report/leaks/wording.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

VerdictText text_of(const DumpDiagnosis& result) {
  const Diagnosis& diagnosis = result.diagnosis;
  if (result.dump_count == 1) {
    return {"No verdict.", "One dump shows what is held, but not what grows.",
            "Take another when the program has worked for a while, and name both."};
  }
  const std::string time = format_milliseconds(
      milliseconds_of_us(excess(result.latest.end.time_us, result.first.time_us)));
  std::string heap = fmt::format(
      "Over {} and {}, live objects went from {} to {}.", count_of(result.dump_count, "dump"), time,
      format_bytes(result.first_bytes), format_bytes(result.latest.total_bytes));
  if (diagnosis.outside_heap) {
    heap += fmt::format(" RSS rose by {} outside the managed heap, which a dump does not show.",
                        format_bytes(diagnosis.outside_heap->outside_bytes));
  }
  if (diagnosis.verdict == LeakVerdict::kLeak) {
    uint64_t bytes = 0;
    for (const Cause& cause : diagnosis.causes) bytes += cause.growth_bytes;
    return {fmt::format("Leak: {}, +{} in {}.", count_of(diagnosis.causes.size(), "cause"),
                        format_bytes(bytes), time),
            heap,
            result.dump_count > 2 ? ""
                                  : "A cache that is still filling looks the same. To tell, take a "
                                    "third dump later, and name all three."};
  }
  if (diagnosis.obstacle == Obstacle::kNothingMatches ||
      (diagnosis.verdict == LeakVerdict::kNone && diagnosis.match &&
       diagnosis.match->other_causes != 0)) {
    return {headline_of(result.profile, diagnosis), evidence_of(result.profile, diagnosis),
            next_step_of(result.profile, diagnosis)};
  }
  if (diagnosis.verdict == LeakVerdict::kNone) {
    return {"No leak.", heap + " No holder kept growing in that time.",
            result.has_collected ? ""
                                 : "The program allocated too little to need a collection. A slow "
                                   "leak shows only between dumps that are further apart."};
  }
  if (diagnosis.obstacle == Obstacle::kOutsideHeap) {
    return {"No verdict.", heap,
            "Start the program with 'heap-buddy run', which records native memory."};
  }
  return {"No verdict.", heap + " That fits both a leak and structures of bounded size.",
          "Take another dump later, and name them all."};
}

}  // namespace

Report dump_leaks_report(const DumpDiagnosis& result, const Charging& charging, size_t limit) {
  const Diagnosis& diagnosis = result.diagnosis;
  Report report = start_heap_report(result.latest);
  append(report.fields,
         diagnosis_members(result.profile, diagnosis, text_of(result), charging, limit));
  append(report.fields, {{"conclusive", diagnosis.verdict != LeakVerdict::kUnknown},
                         {"dumps", result.dump_count},
                         {"first_time_ms", milliseconds_of_us(result.first.time_us)},
                         {"first_heap_bytes", result.first_bytes}});
  Value::List rows;
  for (const Cause& cause : diagnosis.causes) {
    rows.push_back(cause_value(result.profile, cause, charging));
  }
  report.table = make_table({{"type", ""},
                             {"objects", ""},
                             {"live_bytes", ""},
                             {"growth_bytes", ""},
                             {"bytes_per_second", ""},
                             {"held_by", ""}},
                            "cause", std::move(rows), limit, [](const Value& row) { return row; });
  return report;
}

}  // namespace heapbuddy
