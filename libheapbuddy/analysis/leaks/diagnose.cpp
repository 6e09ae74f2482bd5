#include "libheapbuddy/analysis/leaks/diagnose.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <deque>
#include <iterator>
#include <set>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/leaks/census_causes.h"
#include "libheapbuddy/analysis/leaks/debris.h"
#include "libheapbuddy/analysis/leaks/derived_births.h"
#include "libheapbuddy/analysis/leaks/dump_causes.h"
#include "libheapbuddy/analysis/leaks/fragmentation.h"
#include "libheapbuddy/analysis/leaks/matching.h"
#include "libheapbuddy/analysis/leaks/resource_causes.h"
#include "libheapbuddy/analysis/leaks/suspects.h"
#include "libheapbuddy/analysis/leaks/unexamined.h"
#include "libheapbuddy/analysis/leaks/verdict.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

using Trend = Finding::Trend;

// A census supersedes a dump once the run has gone on for this much longer, in both time and work.
constexpr double kStaleShare = 0.85;
constexpr uint64_t kMinReportedBytes = 128 << 10;
constexpr size_t kMaxNotLeaks = 3;

// The share of a cause's bytes that come from the marked contexts.
double share_in(const Cause& cause, const std::vector<bool>& contexts) {
  uint64_t all = 0;
  uint64_t marked = 0;
  for (const SiteAmount& site : cause.sites) {
    all += site.amount.bytes;
    if (contexts[site.context]) marked += site.amount.bytes;
  }
  return share_of(marked, all);
}

// Some growth looks like a leak and is none, so it takes more. The runtime makes a string or a Type
// object for each piece of code that runs for the first time. A weak table sheds its dead entries,
// and a finalizer frees what it holds, only after a major collection.
uint64_t min_growth_of(const Cause& cause, const CollectionEntry& collection) {
  constexpr uint64_t kDoubtfulBytes = 128 << 10;
  const bool is_of_runtime =
      (cause.root_kind == RootKind::kRuntime && cause.shape != Shape::kSubscription) ||
      cause.is_spread || cause.type == "System.RuntimeType";
  if (cause.type.ends_with(".Ephemeron[]")) return UINT64_MAX;
  return is_of_runtime || (cause.finding.is_freed_at_end && is_after_main(collection))
             ? kDoubtfulBytes
             : kMinLeakBytes;
}

class Diagnoser {
 public:
  Diagnoser(const Profile& profile, const LiveHistory& history, const DiagnosisOptions& options)
      : profile_(profile),
        history_(history),
        options_(options),
        is_explained_(profile.symbols.context_count()) {}

  Diagnosis run() {
    const std::vector<const SurvivorTable*> censuses = list_censuses();
    std::optional<DumpCauses> dumped = examine_dump(options_.dump, true);
    if (censuses.empty() || (dumped && !is_stale(*result_.gc, censuses.front()->gc))) {
      if (dumped) accept(std::move(dumped->structures), true);
      // Growth that is spread over very many holders shows only by backtrace.
      if (dumped && !censuses.empty()) {
        std::vector<Cause> spread = examine(
            *censuses.front(), [&](ContextId context) { return !dumped->is_judged[context]; });
        for (Cause& cause : spread) cause.is_spread = true;
        accept(std::move(spread), false);
      }
    } else {
      result_.gc = censuses.front()->gc;
      std::vector<Cause> found = examine(*censuses.front(), [](ContextId) { return true; });
      if (dumped) add_holders_of(std::move(dumped->structures), found);
      accept(std::move(found), true);
    }
    note_final_bytes(censuses);
    examine_before_clean_up(censuses);
    return std::move(result_);
  }

 private:
  const CollectionEntry& collection(uint64_t gc) const { return *profile_.find_collection(gc); }

  bool is_stale(uint64_t gc, uint64_t later_gc) const {
    const Collection& earlier = collection(gc);
    const Collection& later = collection(later_gc);
    return share_of(earlier.after.allocated_bytes, later.after.allocated_bytes) < kStaleShare &&
           share_of(earlier.time_us, later.time_us) < kStaleShare;
  }

  // The latest first. An older log has none, but enough majors give the same.
  std::vector<const SurvivorTable*> list_censuses() {
    if (std::vector<const SurvivorTable*> censuses = history_.censuses(); !censuses.empty()) {
      return censuses;
    }
    const size_t count = comparable_checkpoints(profile_, history_).size();
    if (count < kMinMajorsForLeaks) return {};
    derived_.push_back(census_from_levels(history_, count));
    if (profile_.state != LogState::kComplete) return {&derived_.front()};
    derived_.push_back(census_from_levels(history_, count - 1));
    return {&derived_.front(), &derived_.back()};
  }

  std::vector<Cause> examine(const SurvivorTable& census,
                             const std::function<bool(ContextId)>& is_wanted) const {
    return find_census_causes(profile_, census, options_.charging, [&](ContextId context) {
      return !is_explained_[context] && is_wanted(context);
    });
  }

  std::optional<DumpCauses> examine_dump(std::optional<uint64_t> number, bool is_first) {
    const auto is_left_out = [&](const Dump& dump) {
      return dump.file_bytes > options_.max_dump_bytes;
    };
    if ((profile_.stopped_after || profile_.stopped_at) && !number && profile_.dumps.empty()) {
      return std::nullopt;
    }
    if (profile_.stopped_after && !number) {
      number = profile_.dumps.back().number;
    }
    if (std::ranges::any_of(profile_.dumps, is_left_out)) return std::nullopt;
    try {
      std::optional<HeapGraph> graph = load_heap(profile_, number, options_.report_progress);
      if (!graph) return std::nullopt;
      std::optional<DumpCauses> found;
      if (profile_.find_collection(graph->end.collection) != nullptr &&
          (graph->has_age_bands || derive_age_bands(profile_, *graph))) {
        found = find_dump_causes(profile_, *graph, options_.charging);
        if (is_first) result_.gc = graph->end.collection;
      }
      const bool shows_causes = result_.causes.empty() && found &&
                                std::ranges::any_of(found->structures, [&](const Cause& cause) {
                                  return cause.finding.trend == Trend::kGrowing &&
                                         (is_first || cause.finding.is_freed_at_end);
                                });
      if (is_first || shows_causes) result_.dump = graph->header.number;
      if (is_first) result_.notes = graph->notes;
      if (options_.on_dump) options_.on_dump(*graph, is_first || shows_causes);
      return found;
    } catch (const Error& error) {
      if (options_.dump) throw;
      result_.notes.push_back(fmt::format("The heap dump was left out: {}.", error.what()));
      return std::nullopt;
    }
  }

  void accept(std::vector<Cause> found, bool with_bounded) {
    for (Cause& cause : found) {
      const Trend trend = cause.finding.trend;
      if (trend < Trend::kUnclear) {
        if (with_bounded && cause.live_bytes >= kMinReportedBytes) {
          result_.not_leaks.push_back(std::move(cause));
        }
        continue;
      }
      if (cause.finding.is_refuted_later ||
          cause.growth_bytes < min_growth_of(cause, collection(cause.gc))) {
        continue;
      }
      for (const SiteAmount& site : cause.sites) is_explained_[site.context] = true;
      (trend == Trend::kGrowing ? result_.causes : result_.unproven).push_back(std::move(cause));
    }
  }

  // The census says what is still growing, and an earlier dump what holds it. A structure of the
  // dump replaces the groups that its contexts explain, and takes on their later growth.
  void add_holders_of(std::vector<Cause> structures, std::vector<Cause>& found) const {
    std::vector<uint64_t> growth_then(is_explained_.size());
    std::vector<uint64_t> growth_now(is_explained_.size());
    std::vector<bool> is_growing(is_explained_.size());
    for (const Cause& cause : found) {
      if (cause.finding.trend != Trend::kGrowing) continue;
      for (const SiteAmount& site : cause.sites) {
        is_growing[site.context] = true;
        growth_now[site.context] = site.amount.bytes;
      }
    }
    std::erase_if(structures, [&](const Cause& cause) {
      return cause.finding.trend != Trend::kGrowing ||
             (!cause.finding.is_freed_at_end && share_in(cause, is_growing) < 0.3);
    });
    std::vector<bool> is_held(is_explained_.size());
    for (const Cause& cause : structures) {
      for (const SiteAmount& site : cause.sites) {
        is_held[site.context] = true;
        growth_then[site.context] += site.amount.bytes;
      }
    }
    for (Cause& cause : structures) {
      if (cause.finding.is_freed_at_end) continue;
      cause.finding.is_refuted_later = false;
      double more = 0;
      for (const SiteAmount& site : cause.sites) {
        more += static_cast<double>(excess(growth_now[site.context], growth_then[site.context])) *
                share_of(site.amount.bytes, growth_then[site.context]);
      }
      cause.later_growth_bytes = static_cast<uint64_t>(more);
    }
    std::erase_if(found, [&](const Cause& cause) {
      return cause.finding.trend >= Trend::kUnclear && share_in(cause, is_held) >= 0.5;
    });
    std::ranges::move(structures, std::back_inserter(found));
  }

  // The earlier dump with the most live bytes, if a part of those has gone since.
  std::optional<uint64_t> dump_before_clean_up() const {
    const Dump* best = nullptr;
    for (const Dump& dump : profile_.dumps) {
      if (options_.dump || dump.number == result_.dump ||
          profile_.find_collection(dump.collection) == nullptr) {
        continue;
      }
      if (best == nullptr || collection(dump.collection).after.live_bytes * 1.1 >=
                                 collection(best->collection).after.live_bytes) {
        best = &dump;
      }
    }
    if (best == nullptr) return std::nullopt;
    uint64_t gone_bytes = 0;
    replay(profile_, std::array{best->collection}, [&](size_t /*index*/, const Profile& then) {
      for (ContextId context = 0; context < then.accountants.size(); ++context) {
        if (is_gone(context, then.accountants[context].live_bytes())) {
          gone_bytes += then.accountants[context].live_bytes();
        }
      }
    });
    return gone_bytes >= kMinLeakBytes ? std::optional(best->number) : std::nullopt;
  }

  bool is_gone(ContextId context, uint64_t bytes_then) const {
    return context >= final_bytes_.size() || final_bytes_[context] < bytes_then / 2;
  }

  // What is live at the end. Mono's shutdown frees what the threads held, so a census at exit
  // counts instead.
  void note_final_bytes(const std::vector<const SurvivorTable*>& censuses) {
    final_bytes_.resize(profile_.symbols.context_count());
    if (!censuses.empty() && is_after_main(collection(censuses.front()->gc))) {
      for (const Survivors& entry : censuses.front()->entries) {
        final_bytes_[entry.context] += entry.bytes;
      }
      return;
    }
    for (ContextId context = 0; context < final_bytes_.size(); ++context) {
      final_bytes_[context] = profile_.counters(context).live_bytes;
    }
  }

  // A collection that was cleared keeps its array, which the later dump shows as a cause of its
  // own.
  void drop_emptied_storage() {
    std::set<std::vector<std::string>> emptied;
    for (const Cause& cause : result_.causes) {
      if (cause.finding.is_freed_at_end && !cause.holders.empty()) emptied.insert(cause.holders);
    }
    std::erase_if(result_.causes, [&](const Cause& cause) {
      return !cause.finding.is_freed_at_end && emptied.contains(cause.holders);
    });
  }

  // A program that cleans up before it exits, or whose Main has returned, has lost its leak by the
  // last collection.
  void examine_before_clean_up(const std::vector<const SurvivorTable*>& censuses) {
    const auto accept_freed = [&](std::vector<Cause> found) {
      std::erase_if(found, [&](const Cause& cause) {
        return cause.finding.trend != Trend::kGrowing || !cause.finding.is_freed_at_end ||
               share_in(cause, is_explained_) >= 0.5;
      });
      accept(std::move(found), false);
    };
    if (const std::optional<uint64_t> number = dump_before_clean_up()) {
      if (std::optional<DumpCauses> dumped = examine_dump(number, false)) {
        accept_freed(std::move(dumped->structures));
        drop_emptied_storage();
      }
    }
    for (size_t index = 1; index < censuses.size(); ++index) {
      if (collection(censuses[index]->gc).after.allocated_bytes * 2 <
          profile_.usage.allocated_bytes) {
        continue;
      }
      std::vector<uint64_t> bytes(is_explained_.size());
      for (const Survivors& entry : censuses[index]->entries) bytes[entry.context] += entry.bytes;
      accept_freed(examine(*censuses[index],
                           [&](ContextId context) { return is_gone(context, bytes[context]); }));
    }
  }

  const Profile& profile_;
  const LiveHistory& history_;
  const DiagnosisOptions& options_;
  std::deque<SurvivorTable> derived_;
  std::vector<bool> is_explained_;     // by context
  std::vector<uint64_t> final_bytes_;  // the same
  Diagnosis result_;
};

void add_resource_causes(const Profile& profile, const Charging& charging, Diagnosis& diagnosis) {
  for (Cause& cause : find_resource_causes(profile, charging)) {
    const Trend trend = cause.finding.trend;
    if (trend < Trend::kUnclear && cause.live_bytes < kMinReportedBytes) continue;
    (trend == Trend::kGrowing   ? diagnosis.causes
     : trend == Trend::kUnclear ? diagnosis.unproven
                                : diagnosis.not_leaks)
        .push_back(std::move(cause));
  }
  fold_debris(profile, charging, diagnosis);
  for (Cause& cause : find_fragmentation(profile, charging)) {
    // What finalizers free in batches leaves holes too.
    const bool follows =
        cause.shape == Shape::kMallocHoles &&
        std::ranges::count(diagnosis.causes, CauseKind::kUndisposed, &Cause::kind) != 0;
    if (!follows) diagnosis.causes.push_back(std::move(cause));
  }
  // A managed structure that only waits for finalizers is their fault.
  for (Cause& cause : diagnosis.causes) {
    if (cause.kind == CauseKind::kManaged && cause.shape == Shape::kFinalizerQueue) {
      cause.kind = CauseKind::kFinalizerBlocked;
    }
  }
}

}  // namespace

Diagnosis diagnose(const Profile& profile, const LiveHistory& history,
                   const DiagnosisOptions& options) {
  require_contexts(profile, "looking for leaks");
  require_known_assemblies(options.charging.own_code, profile.symbols);
  Diagnosis diagnosis = Diagnoser(profile, history, options).run();
  if (diagnosis.causes.empty()) {
    std::ranges::move(find_unexamined(profile, options.charging),
                      std::back_inserter(diagnosis.unproven));
  }
  set_working_set_aside(profile, diagnosis);
  add_resource_causes(profile, options.charging, diagnosis);
  keep_matches(profile.symbols, options.match, diagnosis);
  for (std::vector<Cause>* causes :
       {&diagnosis.causes, &diagnosis.unproven, &diagnosis.not_leaks}) {
    std::ranges::stable_sort(*causes, std::greater(), [](const Cause& cause) {
      return cause.growth_bytes + cause.later_growth_bytes;
    });
  }
  diagnosis.not_leaks.resize(std::min(diagnosis.not_leaks.size(), kMaxNotLeaks));
  give_verdict(profile, diagnosis);
  return diagnosis;
}

}  // namespace heapbuddy
