#include "libheapbuddy/report/leaks/leaks.h"

#include <fmt/format.h>

#include <string>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/leaks/causes.h"
#include "libheapbuddy/report/run_fields.h"
#include "libheapbuddy/report/selection.h"

namespace heapbuddy {
namespace {

Value::Object row_of(const Symbols& symbols, const LeakSuspect& suspect, bool has_dump) {
  Value::Object row =
      typed(symbols.type_name(suspect.type),
            {{"live_objects", suspect.live_objects},
             {"live_bytes", suspect.live_bytes},
             {"growth_bytes", suspect.growth_bytes},
             {"bytes_per_second", suspect.bytes_per_second},
             {"average_age", suspect.average_age},
             {"trend", suspect.growth.trend == SiteTrend::kGrowing ? "growing" : "between steps"},
             {"gc", suspect.gc},
             {"series", Value::List(suspect.series.begin(), suspect.series.end())}});
  if (has_dump) row.push_back({"held_by", suspect.held_by});
  append(row, backtrace_members(symbols, suspect.stack));
  return row;
}

}  // namespace

Report leaks_report(const Profile& profile, const Diagnosis& diagnosis, GrowingSites leaks,
                    const Charging& charging, size_t limit) {
  Report report = start_report(profile);
  append(report.fields, diagnosis_members(profile, diagnosis, charging, limit));
  Value::List times;
  for (const uint64_t time_us : leaks.times_us) times.emplace_back(milliseconds_of_us(time_us));
  append(report.fields, {{"conclusive", leaks.is_conclusive()},
                         {"major_gcs", leaks.majors},
                         {"dump", leaks.dump},
                         {"series_times_ms", std::move(times)}});
  report.notes.insert(report.notes.end(), diagnosis.notes.begin(), diagnosis.notes.end());
  report.table =
      make_table({{"type", "Type", Unit::kText},
                  {"live_objects", "Live #", Unit::kCount},
                  {"live_bytes", "Live", Unit::kBytes},
                  {"growth_bytes", "Growth", Unit::kByteChange},
                  {"bytes_per_second", "Per second", Unit::kByteChange},
                  {"average_age", "AvAge", Unit::kDecimal, 1},
                  {"trend", ""},
                  {"gc", ""},
                  {"held_by", ""},
                  {"frames", "Backtrace", Unit::kFrames}},
                 "suspect", std::move(leaks.suspects), limit,
                 [&profile, has_dump = leaks.dump.has_value()](const LeakSuspect& suspect) {
                   return row_of(profile.symbols, suspect, has_dump);
                 });
  return report;
}

}  // namespace heapbuddy
