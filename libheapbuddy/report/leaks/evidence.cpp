#include "libheapbuddy/report/leaks/evidence.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>

#include "libheapbuddy/analysis/heap/path_shapes.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/object_size.h"

namespace heapbuddy {
namespace {

// The readings where the growth began, half-way and at the end.
std::string sizes_text(const Cause& cause) {
  const bool is_counted = !cause.counts.empty();
  const std::vector<Reading>& sizes = is_counted ? cause.counts : cause.sizes;
  if (sizes.size() < 2 || sizes.back().amount == 0 || cause.kind == CauseKind::kUndisposed) {
    return "";
  }
  const auto by = [&](double time_us) {
    const auto next = std::ranges::upper_bound(sizes.begin() + 1, sizes.end() - 1, time_us, {},
                                               [](const Reading& one) { return one.at.time_us; });
    return &*(next - 1);
  };
  const Growth& growth = cause.growth;
  std::vector<const Reading*> shown = {by(growth.start.time_us),
                                       by(std::midpoint(growth.start.time_us, growth.stop.time_us)),
                                       &sizes.back()};
  shown.erase(std::ranges::unique(shown).begin(), shown.end());
  std::vector<std::string> parts;
  for (const Reading* size : shown) {
    if (size->at.time_us == 0) continue;
    const uint64_t amount = whole(size->amount);
    parts.push_back(fmt::format("{} at {}",
                                is_counted ? format_count(amount) : format_bytes(amount),
                                format_us(size->at.time_us)));
  }
  if (parts.size() < 2) return "";
  const std::string last = parts.back();
  parts.pop_back();
  return fmt::format("{} was {} and {}.", is_counted ? "Their number" : "It",
                     fmt::join(parts, ", "), last);
}

std::string survival_text(const Cause& cause) {
  const auto& survival = cause.growth.survival;
  if (!survival || survival->is_estimated || survival->members < kManyObjects) return "";
  const std::string then =
      fmt::format("the {} members that it had at {}", format_count(whole(survival->members)),
                  format_us(survival->since.time_us));
  // Part of them may be older than the growth, and the first line does not count those.
  if (survival->is_intact && whole(survival->members) > std::max(cause.objects, cause.items)) {
    return fmt::format("Nothing that it had at {} has left.", format_us(survival->since.time_us));
  }
  if (survival->is_intact) return fmt::format("None of {} has left.", then);
  if (survival->lost_share() < 0.05) return "";
  return fmt::format("At least {} of {} have left.", format_count(whole(survival->lost)), then);
}

std::string lasting_text(const Cause& cause) {
  if (!cause.growth.is_of_lasting_members) return "";
  return fmt::format("Only those from before {} are counted, as younger ones may yet leave.",
                     format_us(cause.growth.stop.time_us));
}

std::string disposed_text(const Cause& cause) {
  const bool is_said = cause.expiry && cause.expiry->are_disposed_timers;
  if (cause.disposed == 0 || cause.disposed * 4 < cause.objects || is_said) return "";
  return cause.disposed == cause.objects
             ? "All were disposed and are still held."
             : fmt::format("{} were disposed and are still held.", format_count(cause.disposed));
}

std::string resources_text(const Cause& cause) {
  std::vector<std::string> kept;
  if (cause.threads != 0) kept.push_back(count_of(cause.threads, "thread") + " running");
  if (cause.descriptors != 0) kept.push_back(count_of(cause.descriptors, "descriptor") + " open");
  return kept.empty() ? "" : fmt::format("They keep {}.", fmt::join(kept, " and "));
}

std::string expiry_text(const Cause& cause) {
  if (!cause.expiry) return "";
  const Expiry& expiry = *cause.expiry;
  if (expiry.are_disposed_timers) {
    return fmt::format("{} timers were disposed. Mono keeps those until any timer is next due.",
                       format_count(expiry.members));
  }
  if (expiry.overstays()) {
    return fmt::format("{} of {} are past their time to expire, and still held.",
                       format_count(expiry.overdue), format_count(expiry.members));
  }
  const std::string due = fmt::format("{} have a time to expire, the last in {}",
                                      format_count(expiry.members), format_us(expiry.lifetime_us));
  if (cause.level_bytes() <= cause.live_bytes) return due + ".";
  if (cause.has_own_holder && cause.growth.trend != Trend::kGrowing) {
    return fmt::format("{}. If your code then removes them, it should level off at about {}.", due,
                       format_bytes(cause.level_bytes()));
  }
  return fmt::format(
      "{}, so at this rate it {} about {}.", due,
      cause.growth.trend == Trend::kGrowing ? "does not level off before" : "should level off at",
      format_bytes(cause.level_bytes()));
}

std::string share_text(const Cause& cause) {
  if (!cause.named_bytes || *cause.named_bytes * 4 >= cause.growth_bytes || cause.items != 0) {
    return "";
  }
  return fmt::format("The {} objects hold {} of the growth; the rest is kept with them.",
                     brief_type(cause.type), format_bytes(*cause.named_bytes));
}

std::string doubt_text(const Cause& cause) {
  if (cause.growth.trend != Trend::kUnproven) return "";
  switch (cause.doubt) {
    case Doubt::kExpires: return "";
    case Doubt::kLoad: return "The program has done little since it stopped, so it may be a load.";
    case Doubt::kBatch:
      return cause.is_freed_at_end && !cause.is_unloaded
                 ? "It was freed at the end, so it may be the data of one job."
                 : "The program built much on its way through a job, and this is still held. It "
                   "is a leak if the work that made it is done with it.";
    case Doubt::kShrunk:
      return "It grew steadily and shrank as the program ended, by a clean-up or by an eviction.";
    case Doubt::kBusier:
      return "Its members stay no longer than before, so the load may have risen.";
    case Doubt::kFixedArray:
      return fmt::format("It fills an array of {} that has kept its length.",
                         format_bytes(cause.array_bytes));
    case Doubt::kFixedOwners:
      return fmt::format("It fills one field in each of {} objects, whose number does not grow.",
                         format_count(cause.owners));
    case Doubt::kSmall: return "It is still very small for a process of this size.";
    case Doubt::kFinalized:
      return "Only finalizers released them, so they pile up whenever collections are rare.";
    case Doubt::kDeadOwner:
      return "Their threads have ended, or their ThreadLocal is gone. Finalizers should release "
             "them after the next major collection.";
    case Doubt::kUnexamined: return "No census has told these from garbage.";
    case Doubt::kNone: break;
  }
  switch (cause.growth.pattern) {
    case Pattern::kSlowing: return "Its growth has slowed, as that of a filling cache does.";
    case Pattern::kLeaving:
      return "Its oldest members have begun to leave, as those of a window do.";
    case Pattern::kSteady: return "It rose all along, but by little beside what comes and goes.";
    case Pattern::kSurge: return "It began too lately to be told from a load.";
    case Pattern::kTurnover: return "It falls as well as rises, and its level may have risen.";
    default: return "It rose too seldom, or too unevenly, to be told from something bounded.";
  }
}

// What the members hold may have gone on growing after their number had stopped.
std::string stop_text(const Cause& cause) {
  constexpr double kFullShare = 0.9;
  const auto full = std::ranges::find_if(cause.sizes, [&](const Reading& size) {
    return size.amount >= kFullShare * cause.sizes.back().amount;
  });
  if (full == cause.sizes.end() || full->at.time_us <= cause.growth.stop.time_us) {
    return "stopped growing at " + format_us(cause.growth.stop.time_us);
  }
  return "reached about this size at " + format_us(full->at.time_us);
}

}  // namespace

std::string format_us(double microseconds) { return format_milliseconds(microseconds / 1e3); }

std::string behaviour_of(const Cause& cause) {
  const Growth& growth = cause.growth;
  if (cause.shape == Shape::kBlockedFinalizer) {
    return fmt::format("it has been running since {}, and {} behind it",
                       format_us(growth.start.time_us),
                       cause.objects == 0 ? "all finalizable objects wait"
                                          : count_of(cause.objects, "object") + " wait");
  }
  if (cause.kind == CauseKind::kUndisposed) {
    return fmt::format("{} of native memory at the peak", format_bytes(cause.peak_bytes));
  }
  if (cause.kind == CauseKind::kFragmentation) {
    return fmt::format("they lie all over {} that has been resident and unused since {}",
                       format_bytes(cause.growth_bytes), format_us(growth.start.time_us));
  }
  if (!cause.grows()) {
    switch (growth.pattern) {
      case Pattern::kStopped: return stop_text(cause);
      case Pattern::kSlowing: return "has all but stopped growing";
      case Pattern::kTurnover: return "its members come and go";
      default: return "does not grow";
    }
  }
  if (cause.profiler_bytes != 0) {
    return fmt::format("about {} of it exists only because a profiler is loaded",
                       format_bytes(cause.profiler_bytes));
  }
  if (cause.is_unloaded) return "held until its AppDomain was unloaded";
  if (cause.is_freed_at_end) return "freed only as the program ended";
  if (growth.pattern == Pattern::kSurge) {
    return "it began to grow after " + format_us(growth.start.time_us);
  }
  return growth.is_idle_since_stop && cause.doubt != Doubt::kLoad
             ? "the program has been idle since " + format_us(growth.stop.time_us)
             : "";
}

std::vector<std::string> evidence_for(const Cause& cause) {
  std::vector<std::string> sentences = {sizes_text(cause)};
  if (cause.grows()) {
    for (const auto text : {survival_text, lasting_text, disposed_text, resources_text, expiry_text,
                            share_text, doubt_text}) {
      sentences.push_back(text(cause));
    }
  }
  std::erase(sentences, "");
  return sentences;
}

double settling_time_us(const Cause& cause) {
  const double end_us =
      cause.sizes.empty() ? cause.growth.stop.time_us : cause.sizes.back().at.time_us;
  if (cause.doubt == Doubt::kExpires) {
    // The members must have had the time to leave, and the level the time to show.
    return std::max(2 * end_us, cause.growth.start.time_us + 2 * cause.expiry->longest_stay_us() +
                                    kOverdueAfterMs * 1e3);
  }
  if (cause.doubt == Doubt::kFixedArray || cause.doubt == Doubt::kFixedOwners) {
    const uint64_t places = std::max(cause.array_bytes / kWordBytes, cause.owners);
    return end_us * std::max(2.0, 1.5 * share_of(places, cause.objects));
  }
  return cause.doubt == Doubt::kNone || cause.doubt == Doubt::kSmall ? 2 * end_us : 0;
}

}  // namespace heapbuddy
