#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <string>
#include <vector>

#include "analyzer/cli/known_causes_option.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/outline/causes.h"
#include "analyzer/terminal/outline_text.h"
#include "libheapbuddy/analysis/budgets/budgets.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/report/budgets/check.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/leaks/causes.h"

namespace heapbuddy {
namespace {

constexpr size_t kAdditionsShown = 3;

std::string describe(const CheckRow& result) {
  if (result.verdict == Verdict::kUnknown) return result.remark;
  if (result.unit == Unit::kCount) {
    return count_of(result.actual().count(), "cause") +
           (result.remark.empty() ? "" : "; " + result.remark);
  }
  std::string actual = format_cell(result.actual(), result.unit);
  std::string limit = format_cell(result.limit, result.unit);
  if (actual == limit) {  // the rounding hides which is larger
    const char* unit = result.unit == Unit::kBytes ? " bytes" : " ms";
    actual = format_cell(result.actual(), Unit::kPlain) + unit;
    limit = format_cell(result.limit, Unit::kPlain) + unit;
  }
  const bool has_failed = result.verdict == Verdict::kFailed;
  const bool is_exact = result.at_least.number() == result.at_most.number();
  return fmt::format("{}{} is {} the limit of {}{}",
                     is_exact                          ? ""
                     : has_failed                      ? "at least "
                     : result.is_passed_within_noise() ? "about "
                                                       : "at most ",
                     actual, has_failed ? "over" : "within", limit,
                     result.remark.empty() ? "" : "; " + result.remark);
}

void write_causes(Page& page, const std::string& title, const Value::List& causes) {
  Outline outline = {{{title}}};
  add_causes(outline, causes);
  write_outline(page, outline);
}

void write_results(Page& page, const std::vector<CheckRow>& results, const Value::List& additions) {
  for (const CheckRow& result : results) {
    const char* lead = result.verdict == Verdict::kFailed    ? "FAILED   "
                       : result.verdict == Verdict::kUnknown ? "unknown  "
                                                             : "passed   ";
    page.paragraph(fmt::format("--{}: {}", result.check, describe(result)), lead);
  }
  if (!additions.empty()) {
    page.line();
    write_causes(page, "What your own code holds beyond the baseline:", additions);
  }
  for (const CheckRow& result : results) {
    if (result.verdict != Verdict::kFailed) continue;
    page.line();
    const std::string title = fmt::format("The worst for --{}:", result.check);
    if (result.unit != Unit::kCount) {
      page.line(title);
      write_table(page, result.offenders);
      continue;
    }
    Value::List causes;
    for (size_t index = 0; index < result.offenders.size; ++index) {
      causes.push_back(result.offenders.row(index));
    }
    write_causes(page, title, causes);
    write_skipped(page, result.offenders);
  }
}

Increase parse_increase(std::string_view what, std::string_view text) {
  if (text.find('%') != std::string_view::npos) {
    return {.percent = parse_any_percent(what, text)};
  }
  if (text != "0" && text.find_first_not_of("0123456789.") == std::string_view::npos) {
    throw Error(fmt::format("{}: '{}' could be a share or a size; write {}% or {}B", what, text,
                            text, text));
  }
  return {.bytes = parse_size(what, text)};
}

struct DiagnosedRun {
  Profile profile;
  Diagnosis diagnosis;
};

// Leaks are judged on a profile that keeps what came before its window.
DiagnosedRun read_run(const Invocation& invocation, const std::string& path,
                      const std::optional<DiagnosisOptions>& options) {
  LiveHistory history;
  DiagnosedRun run = {
      read_profile(invocation, path, options ? &history : nullptr, Windowing::kNote), {}};
  if (options && (invocation.has("no-leaks") || run.profile.format.has_contexts)) {
    run.diagnosis = diagnose(run.profile, history, *options);
  }
  return run;
}

// Where --max-increase has failed, the user's own holders say more than the backtraces.
Value::List additions_of(const DiagnosedRun& baseline, const DiagnosedRun& run,
                         const std::vector<CheckRow>& results) {
  const auto has_failed = [&](bool is_for_leaks) {
    return std::ranges::any_of(results, [&](const CheckRow& result) {
      return result.verdict == Verdict::kFailed &&
             result.check.starts_with(is_for_leaks ? "no-leaks" : "max-increase");
    });
  };
  Value::List additions;
  if (!has_failed(false)) return additions;
  for (const Cause& cause : own_additions(baseline.diagnosis, run.diagnosis)) {
    const bool is_shown_below = cause.growth.trend == Trend::kGrowing && has_failed(true);
    if (!is_shown_below && additions.size() < kAdditionsShown) {
      additions.push_back(cause_value(run.profile, cause, {}));
    }
  }
  return additions;
}

int run_check(const Invocation& invocation) {
  Budgets budgets = {invocation.parsed("max-allocated", parse_size),
                     invocation.parsed("max-live", parse_size),
                     invocation.parsed("max-peak", parse_size),
                     invocation.parsed("max-pause", parse_duration),
                     invocation.has("no-leaks"),
                     invocation.value("match").value_or(""),
                     invocation.parsed("max-rss", parse_size)};
  if (!budgets.allocated_bytes && !budgets.live_bytes && !budgets.peak_bytes && !budgets.pause &&
      !budgets.no_leaks && !budgets.rss_bytes && !invocation.has("baseline") &&
      !invocation.has("max-increase")) {
    throw Error(
        "nothing to check; give --max-allocated, --max-live, --max-peak, --max-pause, --max-rss, "
        "--baseline or "
        "--no-leaks");
  }
  const bool compares_bytes = invocation.has("max-increase");
  if (invocation.has("baseline") ? !compares_bytes && !budgets.no_leaks : compares_bytes) {
    throw Error("--baseline and --max-increase go together, unless --baseline is for --no-leaks");
  }
  if (invocation.has("ignore") && !budgets.no_leaks) throw Error("--ignore is for --no-leaks");
  std::optional<DiagnosisOptions> options;
  if (budgets.no_leaks || compares_bytes) options = {.known = known_causes_of(invocation)};
  std::optional<DiagnosedRun> earlier;
  std::optional<Profile> earlier_window;
  if (const std::optional<std::string> path = invocation.value("baseline")) {
    if (compares_bytes) budgets.max_increase = *invocation.parsed("max-increase", parse_increase);
    earlier = read_run(invocation, *path, DiagnosisOptions());
    if (budgets.no_leaks) options->known.add(earlier->diagnosis);
    if (compares_bytes) {
      budgets.baseline = earlier->profile.window
                             ? &earlier_window.emplace(read_profile(invocation, *path))
                             : &earlier->profile;
    }
  }
  const DiagnosedRun diagnosed = read_run(invocation, log_path(invocation), options);
  const Profile& profile = diagnosed.profile;
  std::vector<CheckRow> results;
  const auto check = [&](const Profile& run, const Budgets& some) {
    for (const BudgetResult& result : check_budgets(run, diagnosed.diagnosis, some)) {
      results.push_back(check_row(run, some.match, result));
    }
  };
  const std::optional<Profile> window =
      profile.window ? std::optional(read_profile(invocation, log_path(invocation))) : std::nullopt;
  const bool checks_leaks = std::exchange(budgets.no_leaks, false);
  check(window ? *window : profile, budgets);
  if (checks_leaks) check(profile, {{}, {}, {}, {}, true, budgets.match});
  const CheckRow& worst = *std::max_element(
      results.begin(), results.end(),
      [](const auto& one, const auto& other) { return one.verdict < other.verdict; });
  if (worst.verdict == Verdict::kUnknown) {
    throw Error(fmt::format("{}: cannot check --{}: {}", profile.path, worst.check, worst.remark));
  }
  const Value::List additions =
      earlier ? additions_of(*earlier, diagnosed, results) : Value::List();
  try {
    Report report = check_report(profile, results);
    if (earlier) report.fields.push_back({"own_additions", additions});
    present(invocation, report,
            [&](Page& page, const Report& /*report*/) { write_results(page, results, additions); });
  } catch (const OutputClosed&) {
    // A reader that stops early, as `head` does, must not turn a failure into status 0.
  }
  return worst.verdict == Verdict::kFailed ? kExitCheckFailed : kExitDone;
}

const CommandRegistration kCheck({
    .name = "check",
    .topic = Topic::kOverTime,
    .summary = "whether the run is within budget, for CI",
    .operands = "[LOG]",
    .description = "Exits with status 0 if the log proves that every limit held, and with 1, "
                   "listing the worst offenders, if it proves one exceeded. Otherwise it exits "
                   "with status 2 and says what to record.",
    .options = Options{{"max-allocated", "SIZE", "the most bytes allocated in all"},
                       {"max-live", "SIZE",
                        "the most bytes live at the end, or until an AppDomain's unload"},
                       {"max-peak", "SIZE", "the most bytes reachable at any moment"},
                       {"max-pause", "TIME", "the longest pause; --match does not narrow it"},
                       {"max-rss", "SIZE", "the most resident memory, the profiler's included"},
                       {"baseline", "LOG",
                        "an earlier run, to compare bytes with and to take known causes from"},
                       {"max-increase", "PERCENT|SIZE",
                        "by how much each may exceed the baseline's"},
                       {"no-leaks", nullptr, "the verdict of 'leaks' must be none"},
                       kIgnoreOption,
                       kMatchOption,
                       kCsvOption} +
               window_options() + output_options(),
    .examples = {"check out.log --max-peak 200M --max-pause 50ms --no-leaks",
                 "check new.log --no-leaks --baseline old.log",
                 "check out.log --match Parser: --max-allocated 1.5G"},
    .run = run_check,
});

}  // namespace
}  // namespace heapbuddy
