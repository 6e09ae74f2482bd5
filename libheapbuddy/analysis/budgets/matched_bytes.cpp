#include "libheapbuddy/analysis/budgets/matched_bytes.h"

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

// A log without Process::revision has no Unload records, but creating a domain allocates.
bool may_hide_unloads(const Profile& profile) {
  if (profile.process.revision && !profile.format.is_classic()) return false;
  for (MethodId method = 0; method < profile.symbols.method_count(); ++method) {
    if (profile.symbols.method(method).name.starts_with("System.AppDomain:CreateDomain")) {
      return true;
    }
  }
  return false;
}

class ByteCounter : public ProfileObserver {
 public:
  ByteCounter(const Profile& whole, const MatchScope& scope)
      : symbols_(whole.symbols), scope_(scope), peak_(whole) {
    for (const Unload& unload : whole.unloads) {
      if (unload.collection) unload_collections_.insert(*unload.collection);
    }
    result_.has_unmeasured_unload = may_hide_unloads(whole);
  }

  MatchedBytes finish() {
    peak_.add_end(possible_);
    result_.peak = peak_.bounds();
    result_.peak_collection = peak_.proving_collection();
    result_.at_end.at_most = possible_.live;
    result_.at_end.at_least = std::min(result_.at_end.at_least, certain_.live);
    if (result_.has_unmeasured_unload) result_.until_unload.at_most = result_.peak.at_most;
    return result_;
  }

 private:
  // What has changed in each context since an unload's first collection.
  using Window = std::unordered_map<ContextId, ByteTotals>;

  Membership membership_of(ContextId context) const {
    if (context >= symbols_.context_count()) {
      return Membership::kOutside;  // the log has grown since
    }
    const auto [type, stack] = symbols_.context(context);
    return scope_.of(type, stack);
  }

  void on_change(const Profile& /*profile*/, const ContextChange& change) override {
    const auto add_to = [&](ByteTotals& totals) {
      totals.allocated += change.difference.allocated_bytes;
      totals.live += change.difference.live_bytes;
    };
    const Membership membership = membership_of(change.context);
    if (membership == Membership::kOutside) return;
    add_to(possible_);
    if (membership == Membership::kInside) add_to(certain_);
    for (auto& [collection, window] : windows_) add_to(window[change.context]);
  }

  void on_collection(const Profile& profile, const Collection& collection) override {
    result_.at_end.at_least = 0;
    if (collection.deferred) return;
    peak_.add_collection(collection, certain_, possible_);
    if (!profile.format.has_kinds || !collection.leaves_no_garbage()) return;
    result_.at_end.at_least = certain_.live;
    if (unload_collections_.contains(collection.number)) windows_[collection.number];
  }

  // Other threads allocate and free during an unload. So the domain held at least a context's net
  // fall, and at most all that was freed in it.
  void on_unload(const Profile& profile, const Unload& unload) override {
    const auto window = unload.collection ? windows_.find(*unload.collection) : windows_.end();
    if (window == windows_.end()) {
      result_.has_unmeasured_unload = true;
      return;
    }
    Bounds lost;
    for (const auto& [context, change] : window->second) {
      const uint64_t live_after = profile.accountants[context].live_bytes();
      const uint64_t live_before = live_after - change.live;
      if (membership_of(context) == Membership::kInside) {
        lost.at_least += excess(live_before, live_after);
      }
      lost.at_most += std::min(live_before, change.allocated - change.live);
    }
    windows_.erase(window);
    Bounds& max = result_.until_unload;
    if (lost.at_least > max.at_least) result_.unload_collection = unload.collection;
    max = {std::max(max.at_least, lost.at_least), std::max(max.at_most, lost.at_most)};
  }

  const Symbols& symbols_;
  const MatchScope& scope_;
  PeakBounds peak_;
  ByteTotals certain_;
  ByteTotals possible_;
  std::set<uint64_t> unload_collections_;
  std::map<uint64_t, Window> windows_;
  MatchedBytes result_;
};

}  // namespace

MatchedBytes measure_matched_bytes(const Profile& profile, const MatchScope& scope) {
  ByteCounter counter(profile, scope);
  replay(profile, counter);
  return counter.finish();
}

}  // namespace heapbuddy
