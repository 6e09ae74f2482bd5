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

constexpr uint64_t kConclusiveMajors = 4;

Value::Object row_of(const Symbols& symbols, const GrowingSite& site) {
  Value::Object row = typed(symbols.type_name(site.type),
                            {{"live_objects", site.live.objects},
                             {"live_bytes", site.live.bytes},
                             {"growth_bytes", site.growth_bytes},
                             {"bytes_per_second", site.bytes_per_second},
                             {"average_age", site.average_age},
                             {"trend", site.is_between_steps ? "between steps" : "growing"},
                             {"gc", site.gc},
                             {"series", Value::List(site.series.begin(), site.series.end())},
                             {"held_by", site.held_by}});
  append(row, backtrace_members(symbols, site.stack));
  return row;
}

}  // namespace

Report leaks_report(const Profile& profile, const Diagnosis& diagnosis, GrowingSites rows,
                    const Charging& charging, size_t limit) {
  Report report = start_report(profile);
  append(report.fields, diagnosis_members(profile, diagnosis, charging, limit));
  Value::List times;
  for (const uint64_t time_us : rows.times_us) times.emplace_back(milliseconds_of_us(time_us));
  append(report.fields, {{"conclusive", diagnosis.verdict != LeakVerdict::kUnknown ||
                                            rows.majors >= kConclusiveMajors},
                         {"major_gcs", rows.majors},
                         {"dump", diagnosis.dump},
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
                 "suspect", std::move(rows.sites), limit,
                 [&profile](const GrowingSite& site) { return row_of(profile.symbols, site); });
  return report;
}

}  // namespace heapbuddy
