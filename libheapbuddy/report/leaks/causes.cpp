#include "libheapbuddy/report/leaks/causes.h"

#include <fmt/format.h>

#include <algorithm>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/report/backtrace_fields.h"
#include "libheapbuddy/report/leaks/evidence.h"
#include "libheapbuddy/report/leaks/wording.h"

namespace heapbuddy {
namespace {

constexpr size_t kUnprovenShown = 3;  // unless all are asked for
constexpr size_t kBoundedShown = 3;

// The outermost native frame of a library, which is the function that C# code called; or null.
Value native_entry(const Symbols& symbols, StackId stack) {
  Value entry;
  for (const FrameId frame : symbols.frames_of(stack)) {
    const MethodDefinition& method = symbols.method(symbols.frame(frame).method);
    if (method.assembly != kNativeAssembly) break;
    if (!method.name.ends_with("(internal)") && !method.name.starts_with("libc.")) {
      entry = method.name;
    }
  }
  return entry;
}

Value::List sites_of(const Profile& profile, const Cause& cause, const Charging& charging) {
  const Symbols& symbols = profile.symbols;
  Value::List sites;
  for (const SiteId id : cause.resource_sites) {
    const ResourceUse& site = profile.resources.sites[id];
    if (!is_native_memory(site.resource) || site.counters.live() == 0 ||
        sites.size() == kMaxSitesOfCause) {
      continue;
    }
    Value::Object row =
        typed("native blocks", {{"objects", site.counters.live()},
                                {"bytes", site.counters.live_bytes()},
                                {"own_frames", own_frames(symbols, site.stack, charging)}});
    append(row, backtrace_members(symbols, site.stack));
    sites.emplace_back(std::move(row));
  }
  for (const SiteAmount& site :
       std::span(cause.sites).first(std::min<size_t>(kMaxSitesOfCause, cause.sites.size()))) {
    const auto [type, stack] = symbols.context(site.context);
    Value::Object row =
        typed(symbols.type_name(type), {{"objects", site.amount.objects},
                                        {"bytes", site.amount.bytes},
                                        {"own_frames", own_frames(symbols, stack, charging)}});
    append(row, backtrace_members(symbols, stack));
    sites.emplace_back(std::move(row));
  }
  std::ranges::stable_sort(sites, std::greater(),
                           [](const Value& site) { return site["bytes"].count(); });
  sites.resize(std::min(sites.size(), kMaxSitesOfCause));
  return sites;
}

// Over the time in which it grew.
Value rate_of(const Cause& cause) {
  const double seconds = (cause.growth.stop.time_us - cause.growth.start.time_us) / 1e6;
  return seconds > 0 && cause.growth_bytes != 0 && cause.grows()
             ? Value(static_cast<double>(cause.all_growth_bytes()) / seconds)
             : Value();
}

Value seconds_of(double microseconds) {
  return microseconds > 0 ? Value(microseconds / 1e6) : Value();
}

Value::List sizes_of(const Cause& cause) {
  Value::List sizes;
  for (const Reading& size : cause.sizes) {
    sizes.emplace_back(
        Value::Object{{"time_ms", size.at.time_us / 1e3}, {"bytes", whole(size.amount)}});
  }
  return sizes;
}

Value expiry_of(const Cause& cause) {
  if (!cause.expiry || cause.expiry->are_disposed_timers) return {};
  return Value::Object{{"members", cause.expiry->members},
                       {"overdue", cause.expiry->overdue},
                       {"within_seconds", cause.expiry->lifetime_us / 1e6},
                       {"level_bytes", cause.level_bytes()}};
}

}  // namespace

Value cause_value(const Profile& profile, const Cause& cause, const Charging& charging) {
  const Symbols& symbols = profile.symbols;
  const StackId stack = stack_of(cause, symbols);
  const bool grows = cause.grows();
  // The dumps of a program that was not recorded have no contexts, and no ages either.
  const bool has_contexts = symbols.context_count() != 0;
  const bool has_births = has_contexts && profile.format.liveness != Liveness::kAtHeapshots;
  const auto frames_at = [&](std::optional<ContextId> site) {
    return site ? own_frames(symbols, symbols.context(*site).stack, charging) : Value::List();
  };
  // An event's add accessor has no line, and its caller is the place to look.
  Value::List added_at = frames_at(cause.adding_site);
  if (added_at.size() > 1 && added_at.front()["line"].is_null()) added_at.erase(added_at.begin());
  Value::Object members = {{"id", cause.ids.front()},
                           {"kind", name_of(cause.kind)},
                           {"owner", cause.is_own ? "own" : "library"},
                           {"subject", subject_of(cause)}};
  const std::vector<std::string> evidence = evidence_for(cause);
  append(members,
         typed(cause.type,
               {{"brief_type", cause.stack && cause.kind != CauseKind::kUndisposed
                                   ? cause.type
                                   : brief_type(cause.type)},
                {"objects", cause.objects},
                {"items", unless_zero(cause.items)},
                {"growth_bytes", grows ? cause.all_growth_bytes() : 0},
                {"growth_since_dump_bytes", cause.later_growth_bytes},
                {"bytes_per_second", rate_of(cause)},
                {"live_bytes", cause.live_bytes},
                {"retained_bytes", cause.retained_bytes},
                {"native_bytes", cause.native_bytes},
                {"peak_bytes", unless_zero(cause.peak_bytes)},
                {"profiler_bytes", cause.profiler_bytes},
                {"estimated", cause.is_estimated},
                {"average_age_seconds", seconds_of(has_births ? cause.average_age_us : 0)},
                {"oldest_age_seconds", seconds_of(has_births ? cause.oldest_age_us : 0)},
                {"gc", cause.stack || cause.finalizer ? Value() : Value(cause.gc)},
                {"dump", cause.dump},
                {"held_by", unless_empty(fmt::format("{}", fmt::join(cause.holders, " and ")))},
                {"holders", Value::List(cause.holders.begin(), cause.holders.end())},
                {"shape", name_of(cause.shape)},
                {"remark", unless_empty(behaviour_of(cause))},
                {"evidence", Value::List(evidence.begin(), evidence.end())},
                {"sizes", sizes_of(cause)},
                {"expiry", expiry_of(cause)},
                {"advice", grows ? Value(advice_for(cause)) : Value()},
                {"own_frames", own_frames(symbols, stack, charging)},
                {"native_entry", native_entry(symbols, stack)},
                {"finalizer", cause.finalizer ? frame_value(symbols, *cause.finalizer) : Value()},
                {"added_at", std::move(added_at)}}));
  const bool is_recorded = has_contexts && (cause.site || cause.stack);
  append(members, {{"recorded", is_recorded}, {"unsampled", !is_recorded && profile.is_sampled()}});
  append(members, backtrace_members(symbols, stack));
  append(members,
         {{"site_count", cause.sites.size() +
                             std::ranges::count_if(
                                 cause.resource_sites,
                                 [&](SiteId id) {
                                   return is_native_memory(profile.resources.sites[id].resource) &&
                                          profile.resources.sites[id].counters.live() != 0;
                                 })},
          {"sites", sites_of(profile, cause, charging)}});
  return members;
}

Value::Object diagnosis_members(const Profile& profile, const Diagnosis& diagnosis,
                                const Charging& charging, size_t limit) {
  return diagnosis_members(profile, diagnosis,
                           {headline_of(profile, diagnosis), evidence_of(profile, diagnosis),
                            next_step_of(profile, diagnosis)},
                           charging, limit);
}

Value::Object diagnosis_members(const Profile& profile, const Diagnosis& diagnosis,
                                const VerdictText& text, const Charging& charging, size_t limit) {
  const auto list = [&](const std::vector<Cause>& causes, size_t max) {
    Value::List values;
    for (const Cause& cause : std::span(causes).first(std::min<size_t>(max, causes.size()))) {
      values.push_back(cause_value(profile, cause, charging));
    }
    return values;
  };
  const size_t few = limit == SIZE_MAX ? limit : std::min(limit, kUnprovenShown);
  Value working_set;
  if (const std::optional<Cause>& largest = diagnosis.working_set) {
    working_set = Value::Object{{"bytes", largest->live_bytes},
                                {"types", largest->type_count},
                                {"largest", cause_value(profile, *largest, charging)}};
  }
  return {{"verdict", name_of(diagnosis.verdict)},
          {"headline", text.headline},
          {"evidence", text.evidence},
          {"next_step", unless_empty(text.next_step)},
          {"cause_count", diagnosis.causes.size()},
          {"causes", list(diagnosis.causes, limit)},
          {"unproven_count", diagnosis.unproven.size()},
          {"unproven", list(diagnosis.unproven, few)},
          {"minor_count", diagnosis.minor.size()},
          {"minor", list(diagnosis.minor, few)},
          {"ignored_count", diagnosis.ignored.size()},
          {"ignored", list(diagnosis.ignored, limit)},
          {"bounded", list(diagnosis.not_leaks, std::min(limit, kBoundedShown))},
          {"least_seen_bytes", diagnosis.least_seen_bytes},
          {"surely_seen_bytes", diagnosis.surely_seen_bytes},
          {"working_set", std::move(working_set)}};
}

}  // namespace heapbuddy
