#include "libheapbuddy/analysis/budgets.h"

#include <fmt/core.h>

#include <array>

#include "libheapbuddy/analysis/caveats.h"
#include "libheapbuddy/analysis/gc_statistics.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

constexpr size_t kOffendersShown = 5;
constexpr std::array kVerdictNames = {"passed", "unknown", "failed"};

// The most that the matching contexts had live after any collection.
class MatchedPeak : public ProfileObserver {
 public:
  MatchedPeak(const Symbols& symbols, const std::string& match)
      : symbols_(symbols), matcher_(symbols, match) {}

  void on_change(const Profile& /*profile*/, const ContextChange& change) override {
    if (change.context >= symbols_.context_count()) return;  // the log has grown since
    const auto [type, stack] = symbols_.context(change.context);
    if (matcher_.matches(type, stack)) live_bytes_ += change.difference.live_bytes;
  }

  void on_collection(const Profile& /*profile*/, const Collection& collection) override {
    if (collection.deferred || live_bytes_ <= bytes) return;
    bytes = live_bytes_;
    gc = collection.number;
  }

  uint64_t bytes = 0;
  uint64_t gc = 0;

 private:
  const Symbols& symbols_;
  SiteMatcher matcher_;
  uint64_t live_bytes_ = 0;
};

std::vector<Site> matching_sites(const Profile& profile, const std::string& match) {
  const SiteMatcher matcher(profile.symbols, match);
  std::vector<Site> sites = sites_of(profile);
  std::erase_if(sites, [&](const Site& site) { return !matcher.matches(site.type, site.stack); });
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
    rows[i] = {{"type", profile.symbols.type_name(sites[i].type)},
               {"objects", sites[i].counters.*objects},
               {"bytes", sites[i].counters.*bytes}};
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

class Checker {
 public:
  Checker(const Profile& profile, const Budgets& budgets)
      : profile_(profile), match_(budgets.match), sites_(matching_sites(profile, match_)) {}

  BudgetResult allocated(uint64_t limit) const {
    require_contexts(profile_, "--max-allocated");
    const uint64_t bytes =
        match_.empty() ? profile_.usage.allocated_bytes : sum(&Counters::allocated_bytes);
    BudgetResult result = judge("max-allocated", limit, bytes,
                                {match_.empty() ? "" : sampling_doubt(), match_doubt(limit)});
    if (bytes > limit) result.offenders = largest_sites(profile_, match_, false);
    return result;
  }

  BudgetResult live(uint64_t limit) const {
    require_contexts(profile_, "--max-live");
    const uint64_t bytes = sum(&Counters::live_bytes);
    BudgetResult result = judge("max-live", limit, bytes, {sampling_doubt(), match_doubt(limit)});
    if (profile_.state != LogState::kComplete) {
      // With no last major collection, an excess may be garbage.
      result.verdict = Verdict::kUnknown;
    } else if (bytes > limit) {
      result.offenders = largest_sites(profile_, match_, true);
    }
    return result;
  }

  BudgetResult peak(uint64_t limit) const {
    require_contexts(profile_, "--max-peak");
    MatchedPeak peak(profile_.symbols, match_);
    load_profile(profile_.path, {}, &peak);
    const auto& collections = profile_.collections;
    const bool lacks_details = std::any_of(collections.begin(), collections.end(),
                                           [](const Collection& one) { return one.deferred; });
    BudgetResult result = judge("max-peak", limit, peak.bytes,
                                {collections.empty() ? "the log holds no collection" : "",
                                 gap_doubt(lacks_details), sampling_doubt(), match_doubt(limit)});
    if (peak.bytes > limit) {
      const Profile then = load_profile(profile_.path, {Moment::Kind::kNumber, peak.gc});
      result.offenders = largest_sites(then, match_, true);
    }
    return result;
  }

  BudgetResult pause(uint64_t limit_ns) const {
    uint64_t longest_ns = 0;
    std::vector<const CollectionEntry*> too_long;
    for (const CollectionEntry& one : profile_.collections) {
      if (one.reason == kExitDumpReason) continue;
      longest_ns = std::max(longest_ns, one.pause_ns);
      if (one.pause_ns > limit_ns) too_long.push_back(&one);
    }
    const bool is_timed = profile_.format.has_pauses;
    BudgetResult result = judge(
        "max-pause", limit_ns, longest_ns,
        {is_timed ? "" : fmt::format("a {} holds no pause times", profile_.format.description),
         gap_doubt(false)});
    result.unit = Unit::kMilliseconds;
    result.limit = milliseconds_of_ns(limit_ns);
    result.actual = is_timed ? milliseconds_of_ns(longest_ns) : Value();
    result.offenders = longest_pauses(profile_, std::move(too_long), kOffendersShown);
    return result;
  }

  BudgetResult leaks(Leaks leaks) const {
    BudgetResult result = judge(
        "no-leaks", 0, leaks.suspects.size(),
        {leaks.is_conclusive() ? "" : too_few_majors(leaks), sampling_doubt(), match_doubt({})});
    result.unit = Unit::kCount;
    if (!leaks.is_conclusive()) result.actual = Value();
    if (!leaks.suspects.empty()) {
      result.offenders = *leaks_report(profile_, std::move(leaks), kOffendersShown).table;
    }
    return result;
  }

 private:
  BudgetResult judge(const char* check, uint64_t limit, uint64_t actual,
                     std::initializer_list<std::string> doubts) const {
    BudgetResult result{check, Unit::kBytes, limit, actual, Verdict::kPassed, {}, {}};
    if (profile_.state != LogState::kComplete) {
      result.doubt = fmt::format("the log is incomplete ({})", name_of(profile_.state));
    }
    for (const std::string& doubt : doubts) {
      if (result.doubt.empty()) result.doubt = doubt;
    }
    if (!result.doubt.empty()) result.verdict = Verdict::kUnknown;
    const bool is_estimate = profile_.is_sampled() && std::find(doubts.begin(), doubts.end(),
                                                                sampling_doubt()) != doubts.end();
    if (actual > limit && !is_estimate) result.verdict = Verdict::kFailed;
    return result;
  }

  uint64_t sum(uint64_t Counters::*counter) const {
    uint64_t total = 0;
    for (const Site& site : sites_) total += site.counters.*counter;
    return total;
  }

  std::string sampling_doubt() const {
    return profile_.is_sampled() ? "the figure is an estimate; record again without sample=" : "";
  }

  std::string gap_doubt(bool lacks_details) const {
    const auto& collections = profile_.collections;
    const bool has_gap =
        lacks_details || (!collections.empty() && collections.back().number >= collections.size());
    return has_gap ? "the disk was too slow to record every collection" : "";
  }

  // A misspelt name matches nothing and would pass for ever. A limit of 0 says that none is meant.
  std::string match_doubt(std::optional<uint64_t> limit) const {
    if (match_.empty()) return "";
    if (sites_.empty() && limit != 0) {
      return fmt::format("no type or method in the log matches '{}'", match_);
    }
    const SiteMatcher matcher(profile_.symbols, match_);
    const bool names_only_types =
        !sites_.empty() && std::all_of(sites_.begin(), sites_.end(), [&](const Site& site) {
          return matcher.matches_type(site.type);
        });
    if (names_only_types) return "";
    for (const Site& site : sites_of(profile_)) {
      if (profile_.symbols.root_of(site.stack) != kEmptyStack &&
          !matcher.matches(site.type, site.stack)) {
        return fmt::format(
            "some backtraces were cut and may hide '{}'; record again with a larger {}", match_,
            site.stack == kOverflowStack ? "max-contexts=" : "depth=");
      }
    }
    return "";
  }

  const Profile& profile_;
  const std::string& match_;
  std::vector<Site> sites_;
};

Value::Object row_of(const BudgetResult& result) {
  Value::List offenders;
  for (size_t i = 0; i < result.offenders.size; ++i) offenders.push_back(result.offenders.row(i));
  const char* unit = result.unit == Unit::kBytes   ? "bytes"
                     : result.unit == Unit::kCount ? "suspects"
                                                   : "ms";
  return {{"check", result.check},
          {"verdict", kVerdictNames.at(static_cast<size_t>(result.verdict))},
          {"actual", result.actual},
          {"limit", result.limit},
          {"unit", unit},
          {"reason", result.verdict == Verdict::kUnknown ? result.doubt : Value()},
          {"offenders", std::move(offenders)}};
}

}  // namespace

std::vector<BudgetResult> check_budgets(const Profile& profile, const LiveHistory& history,
                                        const Budgets& budgets) {
  const Checker checker(profile, budgets);
  std::vector<BudgetResult> results;
  if (budgets.allocated_bytes) results.push_back(checker.allocated(*budgets.allocated_bytes));
  if (budgets.live_bytes) results.push_back(checker.live(*budgets.live_bytes));
  if (budgets.peak_bytes) results.push_back(checker.peak(*budgets.peak_bytes));
  if (budgets.pause) results.push_back(checker.pause(budgets.pause->count()));
  if (budgets.no_leaks) {
    results.push_back(checker.leaks(find_leaks(profile, history, {}, budgets.match)));
  }
  return results;
}

Report budgets_report(const Profile& profile, const std::vector<BudgetResult>& results) {
  Report report = start_report(profile);
  report.fields.push_back(
      {"passed", std::all_of(results.begin(), results.end(), [](const BudgetResult& result) {
         return result.verdict == Verdict::kPassed;
       })});
  report.table = make_table(
      {{"check", ""}, {"verdict", ""}, {"actual", ""}, {"limit", ""}, {"unit", ""}, {"reason", ""}},
      "check", results, SIZE_MAX, row_of);
  return report;
}

}  // namespace heapbuddy
