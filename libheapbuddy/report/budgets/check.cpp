#include "libheapbuddy/report/budgets/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>

#include "libheapbuddy/analysis/budgets/match_scope.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/leaks/causes.h"
#include "libheapbuddy/report/leaks/wording.h"
#include "libheapbuddy/report/run/diff.h"
#include "libheapbuddy/report/run/gcstats.h"
#include "libheapbuddy/report/run/memory.h"
#include "libheapbuddy/report/run_fields.h"

namespace heapbuddy {
namespace {

constexpr std::array kOptionNames = {"max-allocated",
                                     "max-live",
                                     "max-peak",
                                     "max-pause",
                                     "no-leaks",
                                     "max-rss",
                                     "max-increase (allocated)",
                                     "max-increase (live)"};
constexpr size_t kOffendersShown = 5;

constexpr std::array kVerdictNames = {"passed", "unknown", "failed"};

std::vector<Site> matching_sites(const Profile& profile, const std::string& match) {
  const MatchScope scope(profile, match);
  std::vector<Site> sites = sites_of(profile);
  std::erase_if(sites, [&](const Site& site) {
    return scope.of(site.type, site.stack) != Membership::kInside;
  });
  return sites;
}

// The rows are made at once, since the Profile may be a passing one.
Table largest_sites(const Profile& profile, const std::string& match, bool live) {
  const auto bytes = live ? &Counters::live_bytes : &Counters::allocated_bytes;
  const auto objects = live ? &Counters::live_objects : &Counters::allocated_objects;
  std::vector<Site> sites = matching_sites(profile, match);
  std::erase_if(sites, [&](const Site& site) { return site.counters.*bytes == 0; });
  std::stable_sort(sites.begin(), sites.end(), [&](const Site& one, const Site& other) {
    return one.counters.*bytes > other.counters.*bytes;
  });
  std::vector<Value::Object> rows(std::min(sites.size(), kOffendersShown));
  for (size_t i = 0; i < rows.size(); ++i) {
    rows[i] = typed(profile.symbols.type_name(sites[i].type),
                    {{"objects", sites[i].counters.*objects}, {"bytes", sites[i].counters.*bytes}});
    append(rows[i], backtrace_members(profile.symbols, sites[i].stack));
  }
  Table table = make_table({{"type", "Type", Unit::kText},
                            {"objects", "#", Unit::kCount},
                            {"bytes", live ? "Live" : "Allocated", Unit::kBytes},
                            {"frames", "Backtrace", Unit::kFrames}},
                           "backtrace", std::move(rows), SIZE_MAX, std::identity());
  table.skipped = sites.size() - table.size;
  return table;
}

Value::Object row_of(const CheckRow& result) {
  Value::List offenders;
  for (size_t i = 0; i < result.offenders.size; ++i) offenders.push_back(result.offenders.row(i));
  const char* unit = result.unit == Unit::kBytes   ? "bytes"
                     : result.unit == Unit::kCount ? "suspects"
                                                   : "ms";
  return {{"check", result.check},
          {"verdict", kVerdictNames.at(static_cast<size_t>(result.verdict))},
          {"actual", result.actual()},
          {"at_least", result.at_least},
          {"at_most", result.at_most},
          {"limit", result.limit},
          {"unit", unit},
          {"reason", result.verdict == Verdict::kUnknown ? result.remark : Value()},
          {"offenders", std::move(offenders)}};
}

// An offender also has the keys of a row of `leaks`.
Table strongest_causes(const Profile& profile, const Diagnosis& diagnosis) {
  std::vector<Value::Object> rows;
  for (const Cause& cause : diagnosis.causes) {
    if (rows.size() == kOffendersShown) break;
    Counters counters;
    for (const SiteAmount& site : cause.sites) counters += profile.counters(site.context);
    Value::List series;
    for (const Reading& size : cause.sizes) {
      if (size.at.time_us > 0) series.emplace_back(whole(size.amount));
    }
    append(rows.emplace_back(cause_value(profile, cause, {}).object()),
           {{"live_objects", cause.objects},
            {"average_age", counters.average_live_age()},
            {"trend", "growing"},
            {"series", std::move(series)}});
  }
  Table table = make_table({}, "cause", std::move(rows), SIZE_MAX, std::identity());
  table.skipped = diagnosis.causes.size() - table.size;
  return table;
}

Table largest_increases(const Profile& profile, const std::string& match,
                        const BudgetResult& result) {
  const bool is_live = result.budget == Budget::kLiveIncrease;
  const Report differences = diff_report(*result.baseline, profile, Grouping::kByBacktrace,
                                         {SIZE_MAX, is_live ? "live" : "allocated", match}, {});
  Value::List rows;
  for (size_t index = 0; index < differences.table->size && rows.size() < kOffendersShown;
       ++index) {
    const Value row = differences.table->row(index);
    if (row[is_live ? "live_bytes_change" : "allocated_bytes_change"].number() > 0) {
      rows.push_back(row);
    }
  }
  return make_table(differences.table->columns, "backtrace", std::move(rows), SIZE_MAX,
                    std::identity());
}

// As a clause, like the other remarks.
std::string why_no_verdict(const Profile& profile, const Diagnosis& diagnosis) {
  std::string text = evidence_of(profile, diagnosis) + " ";
  if (!diagnosis.unproven.empty()) {
    const Cause& first = diagnosis.unproven.front();
    const Value::List frames = own_frames(profile.symbols, stack_of(first, profile.symbols), {});
    text += fmt::format("Unproven: {}, +{}{} (id {}). ", subject_and_holder(first),
                        format_bytes(first.all_growth_bytes()),
                        frames.empty() ? "" : ", made at " + format_frame(frames.front()),
                        first.ids.front());
  }
  text += next_step_of(profile, diagnosis);
  text.front() = ascii_lower(text.substr(0, 1)).front();
  text.pop_back();
  return text;
}

Table offenders_of(const Profile& profile, const std::string& match, const BudgetResult& result) {
  if (result.budget == Budget::kPause) {
    return longest_pauses(profile, result.long_pauses, kOffendersShown);
  }
  if (result.budget == Budget::kNoLeaks) return strongest_causes(profile, result.diagnosis);
  if (result.verdict != Verdict::kFailed) return {};
  if (result.baseline != nullptr) return largest_increases(profile, match, result);
  if (result.budget == Budget::kRss) {
    return memory_over_time(profile).empty() ? largest_sites(profile, "", true)
                                             : *memory_report(profile).table;
  }
  if (!result.collection) return largest_sites(profile, match, result.budget != Budget::kAllocated);
  return largest_sites(load_profile(profile.file, {Moment::Kind::kNumber, *result.collection}),
                       match, true);
}

}  // namespace

CheckRow check_row(const Profile& profile, const std::string& match, const BudgetResult& result) {
  const bool is_time = result.budget == Budget::kPause;
  const auto figure = [&](uint64_t amount) {
    return is_time ? Value(milliseconds_of_ns(amount)) : Value(amount);
  };
  return {kOptionNames.at(static_cast<size_t>(result.budget)),
          is_time                             ? Unit::kMilliseconds
          : result.budget == Budget::kNoLeaks ? Unit::kCount
                                              : Unit::kBytes,
          figure(result.limit),
          result.bounds ? figure(result.bounds->at_least) : Value(),
          result.bounds ? figure(result.bounds->at_most) : Value(),
          result.verdict,
          result.budget == Budget::kNoLeaks && result.diagnosis.verdict == LeakVerdict::kUnknown
              ? why_no_verdict(profile, result.diagnosis)
              : result.remark,
          offenders_of(profile, match, result)};
}

Report check_report(const Profile& profile, const std::vector<CheckRow>& results) {
  Report report = start_report(profile);
  report.fields.push_back(
      {"passed", std::all_of(results.begin(), results.end(), [](const CheckRow& result) {
         return result.verdict == Verdict::kPassed;
       })});
  report.table = make_table(
      {{"check", ""}, {"verdict", ""}, {"actual", ""}, {"limit", ""}, {"unit", ""}, {"reason", ""}},
      "check", results, SIZE_MAX, row_of);
  return report;
}

}  // namespace heapbuddy
