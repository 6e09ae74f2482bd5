#include "libheapbuddy/analysis/budgets/budgets.h"
#include "libheapbuddy/analysis/run/pause_tally.h"

#include <fmt/core.h>
#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "libheapbuddy/analysis/budgets/matched_bytes.h"
#include "libheapbuddy/analysis/leaks/causes/verdict.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/cursors.h"

namespace heapbuddy {
namespace {

// A reason not to give a verdict. One that `affects_failure` makes even an excess uncertain.
struct Doubt {
  std::string text;  // empty if it does not apply
  bool affects_failure = false;
};

// A signal is how a server ends, and the module then writes all its counts. If a collection keeps
// it from that, it ends the log with a notice.
bool counts_whole_run(const Profile& profile) {
  return profile.state == LogState::kComplete ||
         (profile.state == LogState::kTerminated &&
          (profile.notices.empty() || profile.notices.back().time_us < profile.time_us));
}

class Checker {
 public:
  Checker(const Profile& profile, const Budgets& budgets)
      : profile_(profile), match_(budgets.match), scope_(profile, match_) {
    for (const Site& site : sites_of(profile)) {
      by_membership_[scope_.of(site.type, site.stack)] += site.counters;
    }
    by_membership_.erase(Membership::kOutside);
    if ((budgets.live_bytes || budgets.peak_bytes || budgets.baseline != nullptr) && !is_part()) {
      require_allocations(profile_, budgets.live_bytes ? "--max-live" : "--max-peak");
      matched_ = measure_matched_bytes(profile, scope_);
    }
  }

  BudgetResult allocated(uint64_t limit) const {
    require_allocations(profile_, "--max-allocated");
    const uint64_t total = profile_.usage.allocated_bytes;
    Bounds bytes;
    for (const auto& [membership, counters] : by_membership_) {
      if (membership == Membership::kInside) bytes.at_least += counters.allocated_bytes;
      bytes.at_most += counters.allocated_bytes;
    }
    // The run's total is exact even under sampling by bytes.
    const bool is_exact = match_.empty() && !profile_.process.sampling.is_by_time();
    if (match_.empty()) bytes = {total, total};
    return judge(Budget::kAllocated, limit, bytes, scope_doubt(),
                 {is_exact ? Doubt{} : sampling_doubt(), name_doubt(limit)});
  }

  // Bytes that stayed in an AppDomain until its unload count as live at the end, since a test
  // runner unloads before it exits.
  BudgetResult live(uint64_t limit) const {
    if (profile_.format.liveness != Liveness::kFollowed) return unfollowed(Budget::kLive, limit);
    if (is_part()) return live_in_part(limit);
    const Bounds& unloaded = matched_.until_unload;
    const Bounds end = live_at_end();
    const uint64_t at_end = end.at_least;
    const Bounds bytes = {at_end + unloaded.at_least, end.at_most + unloaded.at_most};
    std::string gap =
        matched_.has_unmeasured_unload
            ? "the log does not show what stayed until an AppDomain was unloaded; record again"
            : scope_doubt();
    if (gap.empty() || !profile_.format.has_kinds) {
      gap = garbage_doubt("what was allocated after the last full collection may be garbage");
    }
    BudgetResult result = judge(Budget::kLive, limit, bytes, gap,
                                {sampling_doubt(), missed_collections_doubt(), name_doubt(limit)});
    if (result.verdict != Verdict::kFailed) return result;
    if (unloaded.at_least > at_end) {
      result.remark = "it stayed until its AppDomain was unloaded";
      result.collection = matched_.unload_collection;
    }
    return result;
  }

  BudgetResult peak(uint64_t limit) const {
    if (is_part()) {
      throw Error("--max-peak is for a whole run, and does not go with --from or --to");
    }
    if (profile_.format.liveness != Liveness::kFollowed) return unfollowed(Budget::kPeak, limit);
    std::string gap = scope_doubt(excess(matched_.peak.at_most, limit));
    if (gap.empty()) {
      gap = garbage_doubt(
          "only a major collection tells reachable objects from garbage; record again with more of "
          "them, as with collect-every=1ms");
    }
    BudgetResult result =
        judge(Budget::kPeak, limit, matched_.peak, gap,
              {{profile_.collections.empty() ? "the log holds no collection" : ""},
               sampling_doubt(),
               missed_collections_doubt(),
               name_doubt(limit)});
    result.collection = matched_.peak_collection;
    return result;
  }

  BudgetResult pause(uint64_t limit_ns) const {
    require_collections(profile_, "--max-pause");
    uint64_t longest_ns = 0;
    std::vector<const CollectionEntry*> too_long;
    for (const CollectionEntry& one : profile_.collections) {
      if (is_own_pause(one.reason) && one.stop_ns() > limit_ns) too_long.push_back(&one);
    }
    for (const OmittedCollections& some : profile_.omitted) {
      if (is_own_pause(some.reason)) longest_ns = std::max(longest_ns, some.longest_stop_ns);
    }
    for (CollectionCursor cursor(profile_); const CollectionEntry* const one = cursor.next();) {
      if (is_own_pause(one->reason)) longest_ns = std::max(longest_ns, one->stop_ns());
    }
    const bool has_gap = profile_.lost_collections() > 0;
    const bool is_timed = profile_.format.has_pauses;
    BudgetResult result = judge(
        Budget::kPause, limit_ns, {longest_ns, longest_ns}, "",
        {{is_timed ? "" : fmt::format("a {} holds no pause times", profile_.format.description)},
         {profile_.format.is_mlpd && longest_ns > limit_ns ? "the log profiler lengthens each pause"
                                                           : "",
          true},
         {has_gap ? "the disk was too slow to record every collection" : ""},
         {missed_collections_doubt().text}});
    if (!is_timed) result.bounds.reset();
    result.long_pauses = std::move(too_long);
    return result;
  }

  BudgetResult rss(uint64_t limit) const {
    if (is_part()) throw Error("--max-rss is for a whole run, and does not go with --from or --to");
    const uint64_t peak = peak_rss_of(profile_);
    BudgetResult result = judge(
        Budget::kRss, limit, {peak, peak}, "",
        {{profile_.peak_rss_bytes ? ""
          : profile_.format.is_mlpd
              ? "Mono's log profiler reads RSS only once a second"
              : "the log has no peak of RSS, which may lie between its readings; record again"}});
    if (result.verdict == Verdict::kFailed) {
      result.remark = "that includes the profiler's own memory";
    }
    return result;
  }

  // The verdict is that of `leaks`, except that a match must be sure of its answer.
  BudgetResult leaks(Diagnosis diagnosis) const {
    BudgetResult result{Budget::kNoLeaks, 0, {}};
    if (!match_.empty()) result.remark = name_doubt({}).text;
    const TextSearch search(match_);
    const auto is_left_out = [&](const Cause& cause) {
      if (match_.empty() || is_named_in(cause, search)) return false;
      Membership best = cause.stack ? scope_.of_stack(*cause.stack) : Membership::kOutside;
      for (const SiteAmount& site : cause.sites) {
        const auto [type, stack] = profile_.symbols.context(site.context);
        best = std::max(best, scope_.of(type, stack));
      }
      if (best != Membership::kInside && best != Membership::kOutside) {
        result.remark = scope_.explain(best);
      }
      return best != Membership::kInside;
    };
    const size_t other_causes = std::erase_if(diagnosis.causes, is_left_out);
    if (!match_.empty()) diagnosis.match = {.text = match_, .other_causes = other_causes};
    std::erase_if(diagnosis.unproven, is_left_out);
    give_verdict(diagnosis);
    if (diagnosis.verdict == LeakVerdict::kLeak) {
      result.verdict = Verdict::kFailed;
      result.remark.clear();
    } else if (diagnosis.verdict == LeakVerdict::kUnknown || !result.remark.empty()) {
      result.verdict = Verdict::kUnknown;
    }
    if (result.verdict != Verdict::kUnknown) {
      result.bounds = {diagnosis.causes.size(), diagnosis.causes.size()};
      if (!diagnosis.ignored.empty()) {
        result.remark = count_of(diagnosis.ignored.size(), "known cause") + " left out";
      }
    }
    result.diagnosis = std::move(diagnosis);
    return result;
  }

 private:
  bool is_part() const { return profile_.window || profile_.stopped_at || profile_.stopped_after; }

  // With no last major collection, an excess at the end may be garbage. The census at a signal
  // tells for the whole heap.
  Bounds live_at_end() const {
    if (profile_.state == LogState::kComplete &&
        (profile_.collections.empty() || profile_.has_deaths_at(profile_.collections.back()))) {
      return matched_.at_end;
    }
    const CensusHead last =
        profile_.censuses.empty() ? CensusHead{} : profile_.censuses.back().head();
    if (last.trigger != CensusTrigger::kSignal || !match_.empty()) {
      return {0, matched_.at_end.at_most};
    }
    return {last.reachable.bytes,
            last.reachable.bytes + excess(profile_.usage.allocated_bytes, last.allocated_bytes)};
  }

  BudgetResult unfollowed(Budget budget, uint64_t limit) const {
    require_allocations(profile_, "a budget of live bytes");
    return judge(budget, limit, {0, profile_.usage.allocated_bytes}, garbage_doubt(""), {});
  }

  BudgetResult live_in_part(uint64_t limit) const {
    const bool is_at_mark = profile_.stopped_at && profile_.stopped_at->starts_with("mark");
    const bool has_garbage = profile_.window ? profile_.window->has_garbage
                                             : !is_at_mark && profile_.live_includes_garbage();
    Bounds bytes;
    for (const auto& [membership, counters] : by_membership_) {
      if (membership == Membership::kInside && !has_garbage) bytes.at_least += counters.live_bytes;
      // Garbage at the start of a window hides as much of the gain.
      bytes.at_most +=
          has_garbage && profile_.window ? counters.allocated_bytes : counters.live_bytes;
    }
    return judge(Budget::kLive, limit, bytes,
                 has_garbage ? "garbage counts at a moment that is no mark or major collection"
                             : scope_doubt(),
                 {sampling_doubt(), missed_collections_doubt(), name_doubt(limit)});
  }

  // `gap` says why the bounds differ, for when the limit lies between them.
  BudgetResult judge(Budget budget, uint64_t limit, Bounds bounds, const std::string& gap,
                     std::initializer_list<Doubt> doubts) const {
    BudgetResult result{budget, limit, bounds};
    const bool is_excess_proven =
        bounds.at_least > limit && std::ranges::none_of(doubts, [](const Doubt& doubt) {
          return doubt.affects_failure && !doubt.text.empty();
        });
    if (is_excess_proven) {
      result.verdict = Verdict::kFailed;
      return result;
    }
    if (!counts_whole_run(profile_) && !profile_.stopped_at && !profile_.stopped_after) {
      result.remark = fmt::format("the log is incomplete ({}); record a run that ends normally",
                                  name_of(profile_.state));
    }
    for (const Doubt& doubt : doubts) {
      if (result.remark.empty()) result.remark = doubt.text;
    }
    if (result.remark.empty() && bounds.at_most > limit) {
      result.remark = fmt::format("it is between {} and {}: {}", format_bytes(bounds.at_least),
                                  format_bytes(bounds.at_most), gap);
    }
    if (!result.remark.empty()) result.verdict = Verdict::kUnknown;
    return result;
  }

  Doubt sampling_doubt() const {
    return {profile_.is_sampled() ? "the figure is an estimate; record again without sample=" : "",
            true};
  }

  Doubt missed_collections_doubt() const {
    return {profile_.impossible_usage ? "collections went unrecorded; record again" : "", true};
  }

  // A --match that matches nothing is probably misspelt, and would always pass. With a limit of 0,
  // no match is what the user wants.
  Doubt name_doubt(std::optional<uint64_t> limit) const {
    if (match_.empty() || !scope_.is_empty() || limit == 0) return {};
    return {fmt::format("no type or method in the log matches '{}'", match_)};
  }

  std::string garbage_doubt(const char* text) const {
    if (profile_.format.is_mlpd) {
      return fmt::format(
          "only a heapshot at that moment tells garbage from live objects; record with {}",
          kFullMlpdOptions);
    }
    return profile_.format.has_kinds ? text
                                     : "a classic file does not tell garbage from live objects; "
                                       "record again without format=6";
  }

  // Explains the uncertain membership whose sites allocated the most. Empty unless that is more
  // than `min_bytes`.
  std::string scope_doubt(uint64_t min_bytes = 0) const {
    std::string doubt;
    for (const auto& [membership, counters] : by_membership_) {
      if (membership == Membership::kInside || counters.allocated_bytes <= min_bytes) continue;
      min_bytes = counters.allocated_bytes;
      doubt = scope_.explain(membership);
    }
    return doubt;
  }

  const Profile& profile_;
  const std::string& match_;
  MatchScope scope_;
  std::map<Membership, Counters> by_membership_;
  MatchedBytes matched_;
};

// Mono allocates a few kilobytes after its last collection, so no log gives its live bytes exactly.
bool is_known_within_noise(const BudgetResult& unlimited) {
  constexpr uint64_t kMaxNoiseBytes = 32 << 10;
  return unlimited.verdict == Verdict::kPassed &&
         unlimited.bounds->at_most - unlimited.bounds->at_least <= kMaxNoiseBytes;
}

// The baseline's figure has bounds too. A failure must hold against the highest, and a pass against
// the lowest. Where only noise lies between them, each bound is compared with its like instead.
BudgetResult compare(const Checker& now, const Checker& earlier,
                     BudgetResult (Checker::*check)(uint64_t) const, const Budgets& budgets) {
  const BudgetResult base = (earlier.*check)(UINT64_MAX);
  const auto limit_from = [&](uint64_t bytes) {
    return static_cast<uint64_t>(
        std::min(0x1p63, static_cast<double>(bytes) * (1 + budgets.max_increase.percent / 100) +
                             static_cast<double>(budgets.max_increase.bytes)));
  };
  BudgetResult result = (now.*check)(limit_from(base.bounds->at_most));
  // A lower bound of 0 is no measurement.
  const bool is_either_bound_within =
      result.bounds->at_most <= result.limit ||
      (result.bounds->at_least != 0 &&
       result.bounds->at_least <= limit_from(base.bounds->at_least));
  if (base.verdict == Verdict::kUnknown) {
    result.verdict = Verdict::kUnknown;
    result.remark = "in the baseline, " + base.remark;
  } else if (is_either_bound_within && is_known_within_noise(base) &&
             is_known_within_noise((now.*check)(UINT64_MAX))) {
    result.verdict = Verdict::kPassed;
    result.remark = "the baseline has " + format_bytes(base.bounds->at_most);
  } else if (result.verdict == Verdict::kPassed &&
             result.bounds->at_most > limit_from(base.bounds->at_least)) {
    result.verdict = Verdict::kUnknown;
    result.remark =
        fmt::format("the baseline's figure is only known to lie between {} and {}",
                    format_bytes(base.bounds->at_least), format_bytes(base.bounds->at_most));
  } else if (result.verdict != Verdict::kUnknown) {
    result.remark = "the baseline has " + format_bytes(base.bounds->at_most);
  }
  result.budget =
      result.budget == Budget::kAllocated ? Budget::kAllocatedIncrease : Budget::kLiveIncrease;
  result.baseline = budgets.baseline;
  return result;
}

}  // namespace

std::vector<BudgetResult> check_budgets(const Profile& profile, const Diagnosis& diagnosis,
                                        const Budgets& budgets) {
  const Checker checker(profile, budgets);
  std::vector<BudgetResult> results;
  if (budgets.allocated_bytes) results.push_back(checker.allocated(*budgets.allocated_bytes));
  if (budgets.live_bytes) results.push_back(checker.live(*budgets.live_bytes));
  if (budgets.peak_bytes) results.push_back(checker.peak(*budgets.peak_bytes));
  if (budgets.pause) results.push_back(checker.pause(budgets.pause->count()));
  if (budgets.rss_bytes) results.push_back(checker.rss(*budgets.rss_bytes));
  if (budgets.no_leaks) {
    results.push_back(checker.leaks(diagnosis));
  }
  if (budgets.baseline != nullptr) {
    const Checker earlier(*budgets.baseline, budgets);
    results.push_back(compare(checker, earlier, &Checker::allocated, budgets));
    results.push_back(compare(checker, earlier, &Checker::live, budgets));
  }
  return results;
}

}  // namespace heapbuddy
