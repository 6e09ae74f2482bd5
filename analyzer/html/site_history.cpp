#include "analyzer/html/site_history.h"

#include <algorithm>
#include <utility>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/replay.h"

namespace heapbuddy {
namespace {

// Calls `visit` with the accountants after each of the collections.
template <class Visit>
void visit_accountants(const Profile& profile, const std::vector<const Collection*>& collections,
                       const ProgressCallback& report_progress, Visit visit) {
  std::vector<uint64_t> numbers;
  for (const Collection* collection : collections) numbers.push_back(collection->number);
  replay(
      profile, numbers,
      [&](size_t index, const Profile& then) { visit(*collections[index], then.accountants); },
      report_progress);
}

}  // namespace

std::vector<RankedContext> ranked_contexts(const Profile& profile,
                                           const std::vector<const Collection*>& detailed,
                                           const ProgressCallback& report_progress) {
  const Usage& whole = profile.usage;
  std::vector<RankedContext> all(profile.accountants.size());
  for (ContextId context = 0; context < all.size(); ++context) {
    const Counters own = profile.counters(context);
    all[context] = {context, 0,
                    std::max({share_of(own.allocated_bytes, whole.allocated_bytes),
                              share_of(own.allocated_objects, whole.allocated_objects),
                              share_of(own.live_bytes, whole.live_bytes),
                              share_of(own.live_objects, whole.live_objects)})};
  }
  std::vector<uint64_t> latest(all.size());
  visit_accountants(profile, detailed, report_progress,
                    [&](const Collection& collection, const std::vector<Accountant>& accountants) {
                      for (ContextId context = 0; context < accountants.size(); ++context) {
                        const uint64_t live = accountants[context].live_bytes();
                        RankedContext& one = all[context];
                        one.importance =
                            std::max(one.importance, share_of(live, collection.after.live_bytes));
                        if (std::exchange(latest[context], live) != live) ++one.changes;
                      }
                    });
  std::erase_if(all, [&](const RankedContext& one) {
    return profile.accountants[one.context].allocated_objects() == 0 && one.importance == 0;
  });
  std::stable_sort(all.begin(), all.end(),
                   [](const RankedContext& one, const RankedContext& other) {
                     return one.importance > other.importance;
                   });
  return all;
}

Value::List live_bytes_by_site(const Profile& profile,
                               const std::vector<const Collection*>& detailed,
                               const std::vector<uint32_t>& site_of, size_t site_count,
                               const ProgressCallback& report_progress) {
  const Collection* peak = profile.peak_collection();
  Value::List rows;
  std::vector<uint64_t> previous(site_count);
  visit_accountants(
      profile, detailed, report_progress,
      [&](const Collection& collection, const std::vector<Accountant>& accountants) {
        std::vector<uint64_t> live(site_count);
        for (ContextId context = 0; context < accountants.size(); ++context) {
          if (site_of[context] == kNoPlace) continue;
          live[site_of[context]] += accountants[context].live_bytes();
        }
        Value::List sites;
        Value::List changes;
        for (size_t site = 0; site < site_count; ++site) {
          if (live[site] == previous[site]) continue;
          sites.emplace_back(site);
          changes.emplace_back(static_cast<int64_t>(live[site] - previous[site]));
        }
        previous = std::move(live);
        rows.emplace_back(Value::Object{{"gc", collection.number},
                                        {"time_ms", milliseconds_of_us(collection.time_us)},
                                        {"pause_ms", milliseconds_of_ns(collection.pause_ns)},
                                        {"moment", describe_collection(profile, collection)},
                                        {"peak", &collection == peak},
                                        {"sites", std::move(sites)},
                                        {"changes", std::move(changes)}});
      });
  return rows;
}

}  // namespace heapbuddy
