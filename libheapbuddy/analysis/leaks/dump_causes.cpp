#include "libheapbuddy/analysis/leaks/dump_causes.h"

#include <algorithm>
#include <functional>
#include <unordered_set>
#include <utility>

#include "libheapbuddy/analysis/leaks/structures.h"

namespace heapbuddy {
namespace {

using Id = HolderFields::Id;
using Trend = Finding::Trend;

constexpr size_t kMaxCandidates = 400;
constexpr size_t kMaxSteadyStructures = 8;

// What one holder has, itself and with all beneath it.
struct Holding {
  Candidate candidate;
  Amount own;
  Amount all;
};

class CauseFinder {
 public:
  CauseFinder(const Profile& profile, const HeapGraph& graph, const Charging& charging)
      : profile_(profile),
        graph_(graph),
        charging_(charging),
        fields_(graph, charging.own_code),
        holdings_(fields_.holders().size()) {}

  DumpCauses find() {
    add_objects();
    const std::vector<Id> ids = choose_candidates();
    DumpCauses found{{}, add_contexts(ids)};
    std::vector<Candidate> candidates;
    for (const Id id : ids) candidates.push_back(holdings_[id].candidate);
    const std::vector<Finding> judged =
        judge_candidates(profile_, graph_.end.collection, candidates, charging_);
    std::vector<Finding> findings(holdings_.size());
    for (size_t index = 0; index < ids.size(); ++index) {
      if (!awaits_finalizer(ids[index])) findings[ids[index]] = judged[index];
    }
    found.structures = describe_structures(profile_, graph_, fields_, choose_structures(findings));
    return found;
  }

 private:
  Id parent_of(Id id) const { return fields_.holders()[id].parent; }
  bool is_recorded(const HeapObject& object) const {
    return object.context < profile_.symbols.context_count();
  }

  void add_objects() {
    for (ObjectId id = 0; id < graph_.size(); ++id) {
      if (fields_.holder_of(id) == HolderFields::kNone) continue;
      Holding& holding = holdings_[fields_.holder_of(id)];
      const HeapObject& object = graph_.objects[id];
      holding.own += {1, object.bytes()};
      if (!is_recorded(object)) continue;
      holding.candidate.members.bands[object.age_band] += represented_amount(profile_, object);
      if (object.bytes() > holding.candidate.buffer.bytes) {
        holding.candidate.buffer = {object.bytes(), static_cast<uint8_t>(object.age_band),
                                    object.context};
      }
    }
    for (Id id = holdings_.size(); id-- > 0;) {
      Holding& holding = holdings_[id];
      holding.all += holding.own;
      holding.candidate.contents += holding.candidate.members;
      // Few of a structure's own members are samples, so all that it holds counts.
      if (profile_.is_sampled()) holding.candidate.members = holding.candidate.contents;
      if (parent_of(id) == HolderFields::kNone) continue;
      holdings_[parent_of(id)].all += holding.all;
      holdings_[parent_of(id)].candidate.contents += holding.candidate.contents;
    }
  }

  // The largest holders that have several objects, or one large one.
  std::vector<Id> choose_candidates() const {
    std::vector<Id> ids;
    for (Id id = 0; id < holdings_.size(); ++id) {
      const Holding& holding = holdings_[id];
      const bool has_members =
          holding.own.objects >= 5 &&
          (!profile_.is_sampled() || holding.own.objects * 64 >= holding.all.objects);
      if (holding.all.bytes >= kMinLeakBytes &&
          (has_members || holding.candidate.buffer.bytes * 2 >= holding.all.bytes)) {
        ids.push_back(id);
      }
    }
    // What was all born at the start cannot be growing, however large it is.
    std::ranges::stable_sort(ids, std::greater(), [&](Id id) {
      const Births& contents = holdings_[id].candidate.contents;
      return contents.sum(kAgeBands / 4).bytes + contents.sum().bytes / 16;
    });
    ids.resize(std::min(ids.size(), kMaxCandidates));
    return ids;
  }

  // Returns which contexts have an object in a candidate.
  std::vector<bool> add_contexts(const std::vector<Id>& ids) {
    std::vector<bool> is_candidate(holdings_.size());
    for (const Id id : ids) is_candidate[id] = true;
    std::vector<bool> is_judged(profile_.symbols.context_count());
    std::unordered_set<uint64_t> seen;
    uint64_t latest = UINT64_MAX;
    for (ObjectId object = 0; object < graph_.size(); ++object) {
      const Id holder = fields_.holder_of(object);
      if (holder == HolderFields::kNone || !is_recorded(graph_.objects[object])) continue;
      const ContextId context = graph_.objects[object].context;
      const uint64_t pair = uint64_t{holder} << 32 | context;
      if (std::exchange(latest, pair) == pair || !seen.insert(pair).second) continue;
      if (is_candidate[holder] ||
          fields_.holders()[holder].root_kind == RootKind::kFinalizerQueue) {
        is_judged[context] = true;
      }
      for (Id id = holder; id != HolderFields::kNone;
           id = profile_.is_sampled() ? parent_of(id) : HolderFields::kNone) {
        if (is_candidate[id]) holdings_[id].candidate.contexts.push_back(context);
      }
    }
    for (const Id id : ids) {
      std::vector<ContextId>& contexts = holdings_[id].candidate.contexts;
      std::ranges::sort(contexts);
      contexts.erase(std::unique(contexts.begin(), contexts.end()), contexts.end());
    }
    return is_judged;
  }

  // Old objects that died at any time join the finalizer queue at the next major. They are a leak
  // only if the major before, well into the run, had already found many of them.
  bool awaits_finalizer(Id id) const {
    if (fields_.holders()[id].root_kind != RootKind::kFinalizerQueue) return false;
    const uint64_t now = profile_.find_collection(graph_.end.collection)->after.allocated_bytes;
    uint8_t band = 0;
    for (const Collection& one : profile_.collections) {
      if (one.number < graph_.end.collection && one.kind == CollectionKind::kMajor) {
        band = age_band_of(one.after.allocated_bytes, now);
      }
    }
    const Births& members = holdings_[id].candidate.members;
    return members.sum(0, band).objects * 3 < members.sum().objects;
  }

  // The topmost growing holders, which take in all beneath them; then the same for the other
  // trends, where nothing beneath was chosen.
  std::vector<Structure> choose_structures(const std::vector<Finding>& findings) const {
    std::vector<Structure> chosen;
    std::vector<bool> is_taken(holdings_.size());
    const auto choose = [&](Trend lowest) {
      std::vector<bool> is_beneath(holdings_.size());
      for (Id id = 0; id < holdings_.size(); ++id) {
        if (parent_of(id) != HolderFields::kNone && is_beneath[parent_of(id)]) {
          is_beneath[id] = is_taken[id] = true;
        }
        if (is_taken[id] || findings[id].trend < lowest) continue;
        is_beneath[id] = true;
        for (Id above = id; above != HolderFields::kNone; above = parent_of(above)) {
          is_taken[above] = true;
        }
        chosen.push_back({id, findings[id], holdings_[id].candidate.buffer});
      }
    };
    choose(Trend::kGrowing);
    choose(Trend::kUnclear);
    const auto suspicious = static_cast<ptrdiff_t>(chosen.size());
    choose(Trend::kStopped);
    std::stable_sort(chosen.begin() + suspicious, chosen.end(),
                     [&](const Structure& one, const Structure& other) {
                       return holdings_[one.holder].all.bytes > holdings_[other.holder].all.bytes;
                     });
    chosen.resize(std::min<size_t>(chosen.size(), suspicious + kMaxSteadyStructures));
    return chosen;
  }

  const Profile& profile_;
  const HeapGraph& graph_;
  const Charging& charging_;
  const HolderFields fields_;
  std::vector<Holding> holdings_;
};

}  // namespace

DumpCauses find_dump_causes(const Profile& profile, const HeapGraph& graph,
                            const Charging& charging) {
  return CauseFinder(profile, graph, charging).find();
}

}  // namespace heapbuddy
