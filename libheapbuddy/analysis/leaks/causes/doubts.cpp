#include "libheapbuddy/analysis/leaks/causes/doubts.h"

#include <algorithm>
#include <array>
#include <numeric>
#include <set>
#include <string>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/census/framework_types.h"

namespace heapbuddy {
namespace {

// A timer of the user's that outlasts any timeout has been forgotten. If they add up to this much
// before the first is due, that is a leak in all but name.
constexpr uint64_t kForgottenTimerBytes = 8 << 20;
// So is anything that would grow for longer than an hour, to more than this.
constexpr double kHourUs = 3600e6;
constexpr uint64_t kUnaffordableBytes = 1 << 30;

// What waits for a collection takes up to two to go. More than this of it is worth a second look.
constexpr uint64_t kCollectionsToGo = 2;
constexpr uint64_t kMaxWaitingBytes = 1 << 20;

// Growth that took less than this share of the run may be a load. If it also took less than that
// time, it is one.
constexpr double kLoadShare = 0.2;
constexpr double kLoadUs = 1e6;
constexpr double kMinRestUs = 100e3;
// Less allocation than this is idleness.
constexpr double kMinOngoingBytes = 1 << 20;

// A leak repeats one action, and piles up the few types and sites of that. A program that works
// through an input builds a model of it, out of many.
constexpr size_t kMinWorkingSetTypes = 8;
constexpr size_t kMinWorkingSetSites = 100;
constexpr ptrdiff_t kMinWorkingSetStructures = 5;  // in place of the sites, if it lets go of them
constexpr size_t kMinTypesOfFewSites = 30;  // in place of the sites, where no request drags them in
constexpr uint64_t kMinWorkingSetBytes = 1 << 20;  // to be mentioned
constexpr uint64_t kMinLeftBehindBytes = 128 << 10;

// A job that was cut off had been reaching new code, as a loop does not, or working without rest.
constexpr double kMinNewContextShare = 0.05;
constexpr double kBusyBytesPerUs = 10;
constexpr double kLongestJobUs = 300e6;

void doubt(Cause& cause, Doubt reason) {
  cause.growth.trend = Trend::kUnproven;
  cause.doubt = reason;
}

void bound(Cause& cause, Pattern pattern) {
  cause.growth.trend = Trend::kBounded;
  cause.growth.pattern = pattern;
}

void weigh_expiry(Cause& cause) {
  const Expiry& expiry = *cause.expiry;
  // The young are seen to leave, so the old do not wait for a sweep. The times are not theirs.
  if (cause.growth.is_of_lasting_members && cause.oldest_age_us > 1.5 * expiry.longest_stay_us()) {
    cause.expiry.reset();
    return;
  }
  const double span_us = cause.growth.stop.time_us - cause.growth.start.time_us;
  // Members that leave on time are as many as the load makes them.
  const auto& survival = cause.growth.survival;
  if (survival && survival->has_lost_many() && !expiry.overstays() && !expiry.are_disposed_timers &&
      cause.average_age_us < expiry.lifetime_us &&
      cause.growth.stop.time_us > 2 * expiry.lifetime_us) {
    return bound(cause, Pattern::kTurnover);
  }
  // Members that are renewed again and again are never overdue.
  const bool has_outlasted_them = span_us > 2 * expiry.longest_stay_us() + kOverdueAfterMs * 1e3;
  const bool are_forgotten = cause.has_own_names && cause.shape == Shape::kTimer &&
                             expiry.lifetime_us >= Expiry::kLongestTimeoutUs &&
                             cause.level_bytes() >= kForgottenTimerBytes;
  const bool is_unaffordable =
      expiry.lifetime_us > kHourUs && cause.level_bytes() >= kUnaffordableBytes;
  if (!expiry.overstays() && !has_outlasted_them && !are_forgotten && !is_unaffordable) {
    doubt(cause, Doubt::kExpires);
  }
}

void set_aside_as_waiting(Cause& cause) {
  cause.growth_bytes < kMaxWaitingBytes ? bound(cause, Pattern::kTurnover)
                                        : doubt(cause, Doubt::kNone);
}

bool has_major_since(const Run& run, double time_us) {
  return std::ranges::any_of(run.profile.collections, [&](const CollectionEntry& one) {
    return one.kind == CollectionKind::kMajor && !is_after_main(one) &&
           static_cast<double>(one.time_us) > time_us;
  });
}

// What only a finalizer or a dead weak reference lets go of piles up between collections, and so
// seems to grow as those get rarer. Its members are all as young as the latest collections.
void weigh_waiting(const Run& run, Cause& cause) {
  const std::optional<Growth::Survival>& survival = cause.growth.survival;
  if (cause.root_kind == RootKind::kFinalizerQueue) {
    // A census also finds there all that its own collection has just queued.
    const bool is_stuck =
        survival && !survival->has_lost_many() && survival->members * 4 >= cause.growth.gain;
    if (!is_stuck) {
      bound(cause, Pattern::kTurnover);
    } else if (!has_major_since(run, survival->since.time_us) &&
               !run.profile.resources.slow_finalizer) {
      // No finalizer of an old object can run before a major has found it dead.
      set_aside_as_waiting(cause);
    }
    return;
  }
  const CollectionEntry* const earlier =
      run.profile.find_collection(excess(cause.gc, kCollectionsToGo));
  if (earlier == nullptr || cause.growth.rises < 2 || cause.growth.pattern == Pattern::kSurge ||
      !survival || survival->lost == 0 || cause.sizes.empty()) {
    return;
  }
  const double now_us = cause.sizes.back().at.time_us;
  const double wait_us = now_us - static_cast<double>(earlier->time_us);
  const bool is_older_than_its_members =
      now_us - cause.growth.start.time_us > 3 * cause.average_age_us;
  if (cause.average_age_us * 2 > wait_us || !is_older_than_its_members ||
      cause.growth_bytes * 2 < cause.live_bytes) {
    return;
  }
  set_aside_as_waiting(cause);
}

// A major, unlike a census, also counts the dead objects that wait for a finalizer or a weak table.
// Those date from the latest majors, and their number has fallen at one of them.
void weigh_dead(const Run& run, Cause& cause) {
  const auto& sizes = cause.sizes;
  if (!cause.site || cause.is_freed_at_end || sizes.size() < kMinReadings + kCollectionsToGo) {
    return;
  }
  const auto recent = sizes.end() - 2 * (kCollectionsToGo + 1);
  const auto since = std::ranges::lower_bound(
      run.profile.collections, whole((recent + 1)->at.time_us), {}, &Collection::time_us);
  if (since == run.profile.collections.end() ||
      std::ranges::is_sorted(recent, sizes.end(), {}, &Reading::amount)) {
    return;
  }
  const double age = run.profile.counters(*cause.site).average_live_age();
  if (age * 2 <= static_cast<double>(run.profile.epoch - since->number)) {
    set_aside_as_waiting(cause);
  }
}

// Whether the readings end long before the run, and its sites have made little more since.
bool has_stopped_unseen(const Run& run, const Cause& cause) {
  const CollectionEntry* const then = run.profile.find_collection(cause.gc);
  if (cause.kind != CauseKind::kManaged || then == nullptr || cause.is_freed_at_end) return false;
  const double lasted_us = cause.growth.stop.time_us - cause.growth.start.time_us;
  const double since_us = run.timeline.end().time_us - static_cast<double>(then->time_us);
  uint64_t rise = 0;
  for (const SiteAmount& site : cause.sites) {
    rise += excess(run.profile.counters(site.context).live_bytes, site.amount.bytes);
  }
  return since_us > lasted_us && !cause.sites.empty() &&
         static_cast<double>(rise) * lasted_us <
             kLoadShare * static_cast<double>(cause.growth_bytes) * since_us;
}

// How many contexts had allocated before a moment. Their ids are in order of first use.
size_t contexts_before(const Run& run, double time_us) {
  const auto& checkpoints = run.history.contexts().checkpoints();
  const auto next = std::ranges::lower_bound(
      checkpoints, time_us, {}, [](const LevelLog::Checkpoint& one) { return one.at.time_us; });
  return next == checkpoints.begin() ? 0 : (next - 1)->ids;
}

// Whether a method of the user's that had not run before then does the same thing again and again.
bool runs_new_methods_after(const Run& run, double time_us) {
  constexpr uint64_t kMinRepeats = 50;
  const size_t known = contexts_before(run, time_us);
  std::set<MethodId> earlier;
  for (ContextId context = 0; context < run.profile.accountants.size(); ++context) {
    const std::optional<FrameId> frame = run.own_frame(run.symbols.context(context).stack);
    if (!frame) continue;
    const MethodId method = run.symbols.frame(*frame).method;
    if (context < known) earlier.insert(method);
    if (!earlier.contains(method) &&
        run.profile.accountants[context].allocated_objects() >= kMinRepeats) {
      return true;
    }
  }
  return false;
}

// By work alone, a heavy load before light serving looks like a leak before idleness. They differ
// in the program's other work, which goes on after a load.
void weigh_idleness(const Run& run, Cause& cause) {
  const Instant start = run.timeline.at_time(cause.growth.start.time_us);
  const Instant stop = run.timeline.at_time(cause.growth.stop.time_us);
  const Instant& end = run.timeline.end();
  const double lasted_us = stop.time_us - start.time_us;
  const double load_us = kLoadShare * (end.time_us - run.timeline.start().time_us);
  const double other_work = stop.work - start.work - static_cast<double>(cause.growth_bytes);
  const double work_since = end.work - stop.work;
  // One slow collection or a busy machine makes such a rest.
  if (end.time_us - stop.time_us < kMinRestUs && work_since < kLoadShare / 2 * end.work &&
      lasted_us >= load_us) {
    cause.growth.is_idle_since_stop = false;
    return;
  }
  const bool has_gone_on = work_since >= kMinOngoingBytes &&
                           2 * work_since * lasted_us >= other_work * (end.time_us - stop.time_us);
  const bool is_as_busy = 2 * (end.allocations - stop.allocations) * lasted_us >=
                          (stop.allocations - start.allocations) * (end.time_us - stop.time_us);
  // Sampling misses what light work there is.
  const bool may_hide_new_work = run.profile.is_sampled() && work_since > 0;
  if (has_gone_on || (is_as_busy && work_since >= kMinOngoingBytes) ||
      lasted_us < std::min(kLoadUs, load_us)) {
    bound(cause, Pattern::kStopped);
  } else if (lasted_us < load_us || may_hide_new_work ||
             runs_new_methods_after(run, stop.time_us - kLoadShare * lasted_us / 2)) {
    doubt(cause, Doubt::kLoad);
  }
}

// The first checkpoint at or after that share of the work; null if there is none.
const LevelLog::Checkpoint* checkpoint_at(const Run& run, double share) {
  const auto& checkpoints = run.history.contexts().checkpoints();
  const auto found =
      std::ranges::lower_bound(checkpoints, share * run.timeline.end().work, {},
                               [](const LevelLog::Checkpoint& one) { return one.at.work; });
  return found != checkpoints.end() ? &*found : nullptr;
}

// The share of what was allocated after that share of the work that came from contexts new by then.
double new_work_after(const Run& run, double share) {
  const double end = run.timeline.end().work;
  const LevelLog::Checkpoint* const from = checkpoint_at(run, share);
  if (from == nullptr || from->at.work > std::midpoint(share, 1.0) * end) return 0;
  uint64_t bytes = 0;
  for (ContextId context = from->ids; context < run.profile.accountants.size(); ++context) {
    bytes += run.profile.counters(context).allocated_bytes;
  }
  return static_cast<double>(bytes) / std::max(1.0, end - from->at.work);
}

// Whether all that was recorded is so short and so little that it may be one call.
bool is_a_moment(const Run& run, const Cause& cause) {
  const Instant& start = run.timeline.start();
  const Instant& end = run.timeline.end();
  return cause.kind == CauseKind::kManaged && end.work > 0 &&
         end.time_us - start.time_us < kLoadUs && end.work - start.work < kMinOngoingBytes;
}

// Whether all of it came about just before the end.
bool is_last_step(const Run& run, const Cause& cause) {
  return cause.oldest_age_us > 0 && cause.oldest_age_us < kLoadShare * run.timeline.end().time_us;
}

bool is_let_go(const Cause& cause) {
  return (cause.is_freed_at_end && !cause.is_unloaded) || cause.root_kind == RootKind::kStack;
}

// A program keeps its data in collections and chains, not in handlers or timers, and does not
// dispose what it still uses.
bool may_be_in_use(const Cause& cause) {
  constexpr std::array kDataShapes = {Shape::kUnknown, Shape::kCollection,   Shape::kBuffer,
                                      Shape::kChain,   Shape::kLibraryChain, Shape::kThreadLocal};
  return std::ranges::count(kDataShapes, cause.shape) != 0 && !cause.expiry &&
         cause.disposed * 2 <= cause.objects;
}

// A server's work has no end of its own, even if it stops in good order.
bool accepts_connections(const Run& run) {
  for (ContextId context = 0; context < run.profile.accountants.size(); ++context) {
    for (const FrameId frame : run.symbols.frames_of(run.symbols.context(context).stack)) {
      const std::string& method = run.symbols.method_name_of(frame);
      if (!method.starts_with("System.")) break;
      if (method.starts_with("System.Net.Sockets.") && method.find("Accept") != std::string::npos) {
        return true;
      }
    }
  }
  return false;
}

// Whether the last two thirds of the work came upon call paths of their own. Sampling finds old
// ones late.
bool reaches_new_code(const Run& run) {
  if (run.profile.is_sampled()) return false;
  const LevelLog::Checkpoint* const third = checkpoint_at(run, 1.0 / 3);
  return third != nullptr &&
         share_of(third->ids, run.profile.accountants.size()) <= 1 - kMinNewContextShare;
}

bool is_short_and_busy(const Run& run) {
  const Instant& end = run.timeline.end();
  return end.time_us < kLongestJobUs && end.work >= kBusyBytesPerUs * end.time_us;
}

// The log profiler's heapshots are often few, and without allocations its collections are all that
// shows work.
void weigh_heapshots(const Run& run, Cause& cause) {
  if (cause.growth.trend != Trend::kGrowing || cause.sizes.empty()) return;
  const Reading& last = cause.sizes.back();
  if (!run.profile.format.has_allocations) {
    // Lighter work cannot be told from idleness.
    if (amount_at(cause.sizes, last.at.time_us * 2 / 3) >= last.amount) doubt(cause, Doubt::kLoad);
  } else if (run.profile.censuses.size() < kMinReadings &&
             cause.average_age_us * 4 < last.at.time_us) {
    // Young members are those of a late leak, or of a structure whose members come and go.
    doubt(cause, Doubt::kNone);
  }
}

}  // namespace

void weigh_doubts(const Run& run, Cause& cause) {
  if (cause.grows() && cause.kind == CauseKind::kManaged) {
    cause.holders.empty() ? weigh_dead(run, cause) : weigh_waiting(run, cause);
  }
  if (cause.grows() && has_stopped_unseen(run, cause)) cause.growth.is_idle_since_stop = true;
  if (cause.growth.is_idle_since_stop && cause.grows()) weigh_idleness(run, cause);
  // A method that is building its result looks like this for a moment.
  if (cause.grows() && cause.growth.pattern == Pattern::kSurge &&
      cause.root_kind == RootKind::kStack) {
    doubt(cause, Doubt::kNone);
  }
  if (cause.grows() && cause.is_freed_at_end && !cause.is_unloaded &&
      (cause.kind != CauseKind::kManaged || is_last_step(run, cause))) {
    doubt(cause, Doubt::kBatch);
  }
  if (cause.growth.trend == Trend::kGrowing && is_a_moment(run, cause)) {
    cause.growth.pattern = Pattern::kSurge;
    doubt(cause, Doubt::kNone);
  }
  if (cause.expiry && cause.grows()) weigh_expiry(cause);
  if (run.profile.format.is_mlpd) weigh_heapshots(run, cause);
}

std::optional<Cause> take_working_set(const Run& run, std::vector<Cause>& managed) {
  const bool has_ended = run.profile.has_ended();
  // A server repeats the same work once it has started. A batch program goes on to other work, and
  // either keeps doing so or ends.
  const bool has_changed_work = new_work_after(run, 1.0 / 3) > 0.5;
  const bool keeps_changing = has_changed_work && new_work_after(run, 2.0 / 3) > 0.25;
  const bool has_phases = keeps_changing || (has_changed_work && has_ended);
  const bool explores = reaches_new_code(run);
  const bool is_job = (has_ended || explores || is_short_and_busy(run)) &&
                      std::ranges::any_of(managed, &Cause::grows) && !accepts_connections(run);
  const auto is_temporary = [&](const Cause& cause) {
    return cause.grows() &&
           (has_phases || (has_ended && is_let_go(cause)) || (is_job && may_be_in_use(cause)));
  };
  size_t type_count = 0;
  size_t site_count = 0;
  for (const Cause& cause : managed) {
    type_count += is_temporary(cause) ? cause.type_count : 0;
    site_count += is_temporary(cause) ? cause.sites.size() : 0;
  }
  const ptrdiff_t let_go = std::ranges::count_if(
      managed, [&](const Cause& cause) { return is_temporary(cause) && is_let_go(cause); });
  const bool is_model =
      (type_count >= kMinWorkingSetTypes &&
       (site_count >= kMinWorkingSetSites || let_go >= kMinWorkingSetStructures)) ||
      (is_job &&
       (type_count >= kMinTypesOfFewSites ||
        (explores && std::ranges::count_if(managed, is_temporary) >= kMinWorkingSetStructures)));
  const auto is_working_set = [&](const Cause& cause) {
    return is_model && has_phases && has_ended && cause.grows() && is_let_go(cause);
  };

  std::optional<Cause> largest;
  uint64_t bytes = 0;
  for (Cause& cause : managed) {
    // Where each phase runs once, growth that stopped may only have run out of its phase.
    const bool is_left_behind = keeps_changing && cause.is_own && !cause.holders.empty() &&
                                cause.root_kind == RootKind::kStatic && !is_let_go(cause) &&
                                cause.growth.pattern != Pattern::kTurnover &&
                                cause.growth_bytes >= kMinLeftBehindBytes;
    if (is_working_set(cause)) {
      bytes += cause.live_bytes;
      if (!largest || cause.live_bytes > largest->live_bytes) largest = cause;
    } else if (cause.grows() ? is_model && is_temporary(cause) : is_left_behind) {
      doubt(cause, Doubt::kBatch);
    }
  }
  std::erase_if(managed, is_working_set);
  if (!largest || bytes < kMinWorkingSetBytes) return std::nullopt;
  largest->live_bytes = bytes;
  largest->type_count = type_count;
  return largest;
}

}  // namespace heapbuddy
