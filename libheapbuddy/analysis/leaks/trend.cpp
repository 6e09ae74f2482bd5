#include "libheapbuddy/analysis/leaks/trend.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <span>
#include <utility>

#include "libheapbuddy/analysis/leaks/growth_signs.h"
#include "libheapbuddy/base/quantities.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

// Growth that ended long ago, with little work since, is a load at start-up unless it lasted this
// long.
constexpr double kMinLoadedUs = 1e6;
constexpr double kMinLoadedShare = 0.2;

// What is freed after this share of the run's work is taken for the program's cleaning up.
constexpr double kCleanUpShare = 0.85;
constexpr double kCleanUpTimeShare = 0.7;

// Less allocation than this is idleness.
constexpr uint64_t kMinOngoingBytes = 1 << 20;
constexpr double kMaxBurstUs = 5e6;

double real(uint64_t count) { return static_cast<double>(count); }

// A collection outgrows its buffer under whichever line adds to it then, so there may be several
// contexts.
std::vector<std::vector<ContextId>> buffer_contexts(const Profile& profile,
                                                    const std::vector<Candidate>& candidates) {
  const Symbols& symbols = profile.symbols;
  const auto maker_of = [&](ContextId context) {
    const auto [type, stack] = symbols.context(context);
    return std::pair(type, stack < kFirstStack ? UINT32_MAX : symbols.stack(stack).frame);
  };
  std::multimap<std::pair<TypeId, FrameId>, size_t> by_maker;
  for (size_t index = 0; index < candidates.size(); ++index) {
    const Candidate::Buffer& buffer = candidates[index].buffer;
    if (buffer.bytes >= kMinLeakBytes && buffer.context < symbols.context_count()) {
      by_maker.emplace(maker_of(buffer.context), index);
    }
  }
  std::vector<std::vector<ContextId>> sets(candidates.size());
  for (ContextId context = 0; context < profile.accountants.size(); ++context) {
    const Counters counters = profile.counters(context);
    for (auto [entry, end] = by_maker.equal_range(maker_of(context)); entry != end; ++entry) {
      const Candidate::Buffer& buffer = candidates[entry->second].buffer;
      const bool is_outgrown = counters.live_objects == 0 &&
                               counters.average_size() * 32 >= real(buffer.bytes) &&
                               counters.allocated_bytes < 2 * buffer.bytes;
      if (context == buffer.context || is_outgrown) sets[entry->second].push_back(context);
    }
  }
  return sets;
}

void add_ages(Finding& finding, const Candidate& candidate, const ContextSeries& series) {
  const Reading& now = series.readings[series.chosen];
  const auto age_at = [&](double share) {
    return real(now.time_us) - series.time_us_at(share * real(now.allocated_bytes));
  };
  const uint64_t count = candidate.members.sum(finding.first_band, finding.end_band).objects;
  for (size_t band = finding.end_band; band-- > finding.first_band;) {
    const uint64_t objects = candidate.members.bands[band].objects;
    if (objects == 0) continue;
    finding.oldest_age_us = age_at((kAgeBandEdges[band] + kAgeBandEdges[band + 1]) / 2);
    finding.average_age_us += finding.oldest_age_us * share_of(objects, count);
  }
}

// When a twentieth of the members had been born. The first band by work may span a long, quiet
// start.
double time_of_first_members(const Candidate& candidate, const ContextSeries& series) {
  const uint64_t all = candidate.members.sum().objects;
  size_t band = 0;
  while (band + 1 < kAgeBands && candidate.members.sum(0, band + 1).objects * 20 < all) ++band;
  return series.time_us_at(kAgeBandEdges[band] *
                           real(series.readings[series.chosen].allocated_bytes));
}

// Dead objects wait for a major before their finalizers run, and what a finalizer or a weak table
// lets go of waits for another. So they pile up as majors get rarer. A census cannot tell them from
// live ones, but nearly all date from the last few majors, at some of which their number falls.
void rule_out_the_dead(Finding& finding, const Candidate& candidate, const ContextSeries& series,
                       std::span<const Level> levels) {
  constexpr size_t kMaxMajorsToDie = 3;
  const Level& now = levels[series.chosen];
  if (candidate.is_reachable || finding.trend < Trend::kUnclear ||
      finding.sign == Finding::Sign::kBuffer) {
    return;
  }
  const double now_us = real(series.readings[series.chosen].time_us);
  const double age_us = now_us - time_of_first_members(candidate, series);
  const auto were_born_since = [&](size_t index) {
    return age_us < 1.2 * (now_us - real(series.readings[index].time_us));
  };
  // The first reading is the start of the run, or that of a window, which may be a major.
  size_t index = excess(series.chosen, 1);
  while (index > 0 && series.readings[index].kind != Reading::Kind::kMajor) --index;
  if (series.readings[index].time_us != 0 && were_born_since(index) &&
      now.allocated.objects > 2 * now.live.objects) {
    finding.trend = Trend::kUnclear;
  }
  bool has_fallen = false;
  double later_level = real(now.live.objects);
  for (size_t majors = 0; index > 0 && majors < kMaxMajorsToDie; --index) {
    const double level = real(levels[index].live.objects);
    if (series.readings[index].kind != Reading::Kind::kMajor || level == later_level) continue;
    ++majors;
    has_fallen |= std::exchange(later_level, level) < 0.85 * level;
    if (!has_fallen || !were_born_since(index)) continue;
    finding.trend = finding.sign == Finding::Sign::kMembers ? Trend::kTurnover : Trend::kUnclear;
  }
}

// Looks at the majors after the judged one. They refute the growth if the structure was freed while
// the program went on working, or stood still meanwhile.
void add_later_history(Finding& finding, const ContextSeries& series,
                       std::span<const Level> levels) {
  const Reading& end = series.readings.back();
  const double level_then = real(levels[series.chosen].live.bytes);
  size_t last_rise = series.chosen;
  for (size_t index = series.chosen + 1; index < levels.size(); ++index) {
    const Reading& reading = series.readings[index];
    if (reading.kind != Reading::Kind::kMajor) continue;
    const double level = real(levels[index].live.bytes);
    if (level < level_then / 2) {
      finding.is_freed_at_end =
          share_of(reading.allocated_bytes, end.allocated_bytes) >= kCleanUpShare &&
          (share_of(reading.time_us, end.time_us) >= kCleanUpTimeShare ||
           end.allocated_bytes - reading.allocated_bytes < kMinOngoingBytes);
      finding.is_refuted_later |= !finding.is_freed_at_end;
      return;
    }
    if (level > 1.02 * real(levels[last_rise].live.bytes)) last_rise = index;
    const Reading& risen = series.readings[last_rise];
    const double max_pause = finding.sign == Finding::Sign::kBuffer ? 0.6 : 0.3;
    finding.is_refuted_later =
        share_of(risen.allocated_bytes, reading.allocated_bytes) < 1 - max_pause &&
        share_of(risen.time_us, reading.time_us) < 1 - max_pause;
  }
}

// The contexts of all that a candidate's allocating methods did, garbage included.
std::vector<ContextId> contexts_of_same_work(const Profile& profile, const Candidate& candidate,
                                             const Charging& charging) {
  const Symbols& symbols = profile.symbols;
  const std::vector<StackId> own = own_stacks(symbols, charging);
  std::vector<bool> is_maker(symbols.method_count());
  for (const ContextId context : candidate.contexts) {
    if (context >= symbols.context_count()) continue;
    const StackId stack = own[symbols.context(context).stack];
    if (stack >= kFirstStack) is_maker[innermost_method(symbols, stack)] = true;
  }
  std::vector<bool> is_beneath(symbols.stack_count());
  for (StackId stack = kFirstStack; stack < is_beneath.size(); ++stack) {
    const auto [caller, frame] = symbols.stack(stack);
    is_beneath[stack] = is_beneath[caller] || is_maker[symbols.frame(frame).method];
  }
  std::vector<ContextId> contexts;
  for (ContextId context = 0; context < symbols.context_count(); ++context) {
    if (is_beneath[symbols.context(context).stack]) contexts.push_back(context);
  }
  return contexts;
}

// The contexts beneath methods of the program's own that first allocated after a moment.
std::vector<ContextId> contexts_of_new_work(const Profile& profile, const ContextSeries& series,
                                            double time_us, const Charging& charging) {
  const Symbols& symbols = profile.symbols;
  const auto next = std::ranges::upper_bound(
      series.readings, time_us, {}, [](const Reading& reading) { return real(reading.time_us); });
  const size_t known = (next - 1)->contexts;
  const std::vector<StackId> own = own_stacks(symbols, charging);
  std::set<MethodId> earlier;
  std::vector<ContextId> contexts;
  for (ContextId context = 0; context < symbols.context_count(); ++context) {
    const MethodId method = innermost_method(symbols, own[symbols.context(context).stack]);
    if (context < known) earlier.insert(method);
    if (method != kNoMethod && !earlier.contains(method) &&
        charging.own_code.includes(symbols.method(method).assembly)) {
      contexts.push_back(context);
    }
  }
  return contexts;
}

// By work alone, a heavy warm-up before light serving looks like a leak before idleness. They
// differ in the program's other work, which goes on after a warm-up.
void rule_out_warm_up(Finding& finding, const ContextSeries& series, std::span<const Level> own,
                      std::span<const Level> new_work) {
  const auto other_bytes = [&](size_t index) {
    return real(excess(series.readings[index].allocated_bytes, own[index].allocated.bytes));
  };
  size_t stop = 0;
  while (stop < series.chosen && real(series.readings[stop].time_us) < finding.stop_time_us) ++stop;
  const Reading& now = series.readings[series.chosen];
  const double stop_us = real(series.readings[stop].time_us);
  const double since = other_bytes(series.chosen) - other_bytes(stop);
  // A short burst is work of its own, so there the comparison is with the time before it.
  size_t start = 0;
  const double start_us = finding.start_time_us;
  while (start + 1 < stop && real(series.readings[start + 1].time_us) <= start_us) ++start;
  const bool is_burst =
      start > 0 && stop_us - start_us < std::min(kMaxBurstUs, real(now.time_us) / 2);
  const size_t until = is_burst ? start : stop;
  const bool has_gone_on =
      since >= kMinOngoingBytes && since * real(series.readings[until].time_us) >=
                                       0.5 * other_bytes(until) * (real(now.time_us) - stop_us);
  size_t busy = 0;
  for (size_t index = stop + 1; index <= series.chosen; ++index) {
    busy += new_work[index].allocated.objects > new_work[index - 1].allocated.objects ? 1 : 0;
  }
  if (has_gone_on) {
    finding.trend = Trend::kStopped;
  } else if (busy >= 3 && busy * 2 > series.chosen - stop) {
    // Light work of a new kind may be the serving that follows a load, or only a heartbeat.
    finding.trend = Trend::kUnclear;
  }
}

Finding judge(const Profile& profile, const Candidate& candidate, const ContextSeries& series,
              const std::array<RunAxis, 2>& axes, std::span<const Level> members,
              std::span<const Level> buffer) {
  const auto judge_on = [&](const RunAxis& axis) {
    return GrowthSigns(candidate, series, axis, members, buffer, profile.process.sample_bytes)
        .judge();
  };
  Finding finding = judge_on(axes[0]);
  if (finding.trend != Trend::kGrowing) {
    Finding by_work = judge_on(axes[1]);
    const double now_us = real(series.readings[series.chosen].time_us);
    by_work.start_time_us =
        std::max(by_work.start_time_us, time_of_first_members(candidate, series));
    const double lasted_us = by_work.stop_time_us - by_work.start_time_us;
    if (by_work.trend > finding.trend &&
        lasted_us >= std::min(kMinLoadedUs, kMinLoadedShare * now_us)) {
      by_work.is_idle_since_stop =
          finding.trend == Trend::kStopped && finding.stop_time_us < 0.8 * now_us;
      if (by_work.is_idle_since_stop) by_work.stop_time_us = finding.stop_time_us;
      finding = by_work;
    }
  }
  // A program that went on to end by itself may only have built its result.
  if (finding.sign == Finding::Sign::kSurge && profile.state == LogState::kComplete) {
    finding.trend = Trend::kUnclear;
  }
  add_ages(finding, candidate, series);
  rule_out_the_dead(finding, candidate, series, members);
  add_later_history(finding, series, finding.sign == Finding::Sign::kBuffer ? buffer : members);
  return finding;
}

}  // namespace

std::vector<Finding> judge_candidates(const Profile& profile, uint64_t gc,
                                      std::vector<Candidate> candidates, const Charging& charging) {
  if (candidates.empty()) return {};
  // What was born before a window is no part of it.
  const uint64_t allocated_bytes = profile.find_collection(gc)->after.allocated_bytes;
  const double start =
      profile.window ? share_of(profile.window->allocated_bytes, allocated_bytes) : 0;
  size_t first_band = 0;
  while (first_band < kAgeBands &&
         (kAgeBandEdges[first_band] + kAgeBandEdges[first_band + 1]) / 2 < start) {
    ++first_band;
  }
  for (Candidate& candidate : candidates) {
    std::fill_n(candidate.members.bands.begin(), first_band, Amount{});
  }
  std::vector<std::vector<ContextId>> sets = buffer_contexts(profile, candidates);
  for (const Candidate& candidate : candidates) sets.push_back(candidate.contexts);
  const ContextSeries series = measure_series(profile, sets, gc);
  const std::array axes = {RunAxis(series, RunAxis::Unit::kTime),
                           RunAxis(series, RunAxis::Unit::kWork)};

  std::vector<Finding> findings;
  std::vector<size_t> idle;
  sets.clear();
  for (size_t index = 0; index < candidates.size(); ++index) {
    findings.push_back(judge(profile, candidates[index], series, axes,
                             series.levels[candidates.size() + index], series.levels[index]));
    findings.back().first_band =
        std::clamp(first_band, findings.back().first_band,
                   std::max(findings.back().first_band, findings.back().end_band));
    if (!findings.back().is_idle_since_stop) continue;
    idle.push_back(index);
    sets.push_back(contexts_of_same_work(profile, candidates[index], charging));
    sets.push_back(contexts_of_new_work(
        profile, series,
        findings.back().stop_time_us - 2 * real(series.readings[series.chosen].time_us) / kCells,
        charging));
  }
  if (idle.empty()) return findings;
  const ContextSeries work = measure_series(profile, sets, gc);
  for (size_t set = 0; set < idle.size(); ++set) {
    rule_out_warm_up(findings[idle[set]], work, work.levels[2 * set], work.levels[2 * set + 1]);
  }
  return findings;
}

}  // namespace heapbuddy
