#include "libheapbuddy/report/run/pause_advice.h"

#include <fmt/format.h>

#include <string>

#include "libheapbuddy/report/backtrace_fields.h"

namespace heapbuddy {
namespace {

constexpr size_t kSitesShown = 3;

std::string format_ns(uint64_t nanoseconds) {
  return format_milliseconds(milliseconds_of_ns(nanoseconds));
}

std::string cost_of(const PauseDiagnosis& diagnosis) {
  if (diagnosis.all.count == 0) return "The program itself caused no collection.";
  return fmt::format(
      "Without the profiler's part, pauses take {}, or {}% of the time, and at most {} at once.",
      format_ns(diagnosis.all.total_ns), format_decimal(100 * diagnosis.share, 1),
      format_ns(diagnosis.all.longest_ns));
}

std::string cause_of(const PauseDiagnosis& diagnosis) {
  const CollectionEntry& driver = *diagnosis.driver;
  const bool is_minor = driver.kind == CollectionKind::kMinor;
  return fmt::format(
      "The long pauses are {} collections{}. {}{}", name_of(driver.kind),
      driver.reason.empty() ? "" : " (" + driver.reason + ")",
      is_minor ? fmt::format("Each copies about {} of survivors",
                             format_bytes(diagnosis.mean_promoted_bytes))
               : fmt::format("Each leaves about {} live", format_bytes(diagnosis.mean_live_bytes)),
      diagnosis.main_phase ? fmt::format(", and most of its time is in the phase '{}'.",
                                         kPhaseNames[*diagnosis.main_phase])
                           : ".");
}

std::string setting_of(const PauseDiagnosis& diagnosis) {
  if (diagnosis.advice == PauseAdvice::kConcurrentMajors) return "major=marksweep-conc";
  return diagnosis.nursery_bytes == 0
             ? ""
             : fmt::format("nursery-size={}m", diagnosis.nursery_bytes >> 20);
}

std::string advice_of(const PauseDiagnosis& diagnosis) {
  const std::string trial = "Try MONO_GC_PARAMS=" + setting_of(diagnosis);
  switch (diagnosis.advice) {
    case PauseAdvice::kNoneNeeded: return "That is too little to be worth tuning.";
    case PauseAdvice::kRemoveCollectCalls:
      return "Most of the time goes to calls of GC.Collect. Remove them; no setting makes up for "
             "them.";
    case PauseAdvice::kConcurrentMajors:
      return trial + ": majors then mark while the program runs, on another processor.";
    case PauseAdvice::kLargerNursery:
      return trial +
             ": minors become rarer, and more objects die before one. It costs that much memory, "
             "and single pauses may be longer.";
    case PauseAdvice::kSmallerNursery:
      return trial + " for shorter pauses: each minor then copies less. Their total may rise.";
    case PauseAdvice::kKeepLess: break;
  }
  return "No setting is likely to help: the pauses follow what stays live. Keep fewer objects, or "
         "keep them in arrays of structs.";
}

}  // namespace

Value withheld_diagnosis() {
  return Value::Object{{"net_pause_ms", {}},
                       {"net_pause_percent", {}},
                       {"net_longest_ms", {}},
                       {"cost",
                        "Each pause includes the time in which the log profiler wrote its moves "
                        "and roots, so these are no basis for tuning."},
                       {"cause", {}},
                       {"gc_params", {}},
                       {"advice", {}}};
}

Value diagnosis_value(const PauseDiagnosis& diagnosis) {
  return Value::Object{
      {"net_pause_ms", milliseconds_of_ns(diagnosis.all.total_ns)},
      {"net_pause_percent", 100 * diagnosis.share},
      {"net_longest_ms", milliseconds_of_ns(diagnosis.all.longest_ns)},
      {"cost", cost_of(diagnosis)},
      {"cause",
       diagnosis.advice == PauseAdvice::kNoneNeeded ? Value() : Value(cause_of(diagnosis))},
      {"gc_params", unless_empty(setting_of(diagnosis))},
      {"advice", diagnosis.all.count == 0 ? Value() : Value(advice_of(diagnosis))}};
}

Value::List promoting_sites(const Symbols& symbols, const std::vector<Site>& sites,
                            const Charging& charging) {
  Value::List rows;
  for (const Site& site : sites) {
    if (rows.size() == kSitesShown ||
        site.counters.live_bytes < sites.front().counters.live_bytes / 100) {
      break;
    }
    rows.emplace_back(typed(symbols.type_name(site.type),
                            {{"promoted_bytes", site.counters.live_bytes},
                             {"own_frames", own_frames(symbols, site.stack, charging)}}));
  }
  return rows;
}

}  // namespace heapbuddy
