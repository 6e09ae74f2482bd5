#include "libheapbuddy/analysis/leaks/series/censuses.h"

#include <fmt/format.h>

#include <algorithm>
#include <unordered_map>
#include <utility>

#include "libheapbuddy/analysis/heap/dump_census.h"
#include "libheapbuddy/analysis/leaks/series/dump_births.h"
#include "libheapbuddy/analysis/leaks/series/merged_paths.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/census/framework_types.h"
#include "libheapbuddy/format/census_spread.h"
#include "libheapbuddy/model/dump_files.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxCensuses = 64;

// The latest dump, and before it the latest that may have been taken before a clean-up.
std::vector<const Dump*> telling_dumps(const Profile& profile) {
  const auto live_bytes = [&](const Dump& dump) {
    const CollectionEntry* const collection = profile.find_collection(dump.collection);
    return collection != nullptr ? collection->after.live_bytes : 0;
  };
  if (profile.dumps.empty()) return {};
  const Dump* largest = &profile.dumps.front();
  for (const Dump& dump : profile.dumps) {
    if (&dump != &profile.dumps.back() && live_bytes(dump) * 11 >= live_bytes(*largest) * 10) {
      largest = &dump;
    }
  }
  if (live_bytes(*largest) <= live_bytes(profile.dumps.back())) return {&profile.dumps.back()};
  return {largest, &profile.dumps.back()};
}

void add_dump(const Profile& profile, std::optional<uint64_t> number, const DumpChoice& choice,
              std::vector<Census>& censuses, std::vector<std::string>& notes) {
  std::optional<HeapGraph> graph = load_heap(profile, number, choice.report_progress);
  if (!graph) return;
  notes.insert(notes.end(), graph->notes.begin(), graph->notes.end());
  const CollectionEntry* const collection = profile.find_collection(graph->end.collection);
  const bool is_new = censuses.empty() || censuses.back().head.collection < graph->end.collection;
  if (collection != nullptr && is_new &&
      (graph->has_age_bands || derive_age_bands(profile, *graph))) {
    add_census_of(*graph, collection->after.allocated_bytes, censuses);
  }
}

}  // namespace

std::vector<PackedCensus> chosen_censuses(const Profile& profile, uint64_t last_collection) {
  std::vector<PackedCensus> all;
  std::vector<CensusHead> heads;
  for (const PackedCensus& census : profile.censuses) {
    const CensusHead& head = census.head();
    if (head.collection > last_collection ||
        (!heads.empty() && head.time_us < heads.back().time_us)) {
      continue;
    }
    all.push_back(census);
    heads.push_back(head);
  }
  const std::vector<bool> is_kept = choose_censuses(heads, kMaxCensuses);
  std::vector<PackedCensus> chosen;
  for (size_t index = 0; index < all.size(); ++index) {
    // What an exit's last steps free is seen only by the censuses just before it.
    if (is_kept[index] || index + 3 >= all.size()) chosen.push_back(all[index]);
  }
  return chosen;
}

std::vector<IndexedCensus> censuses_of(const Profile& profile, const DumpChoice& choice,
                                       std::vector<std::string>& notes) {
  const auto chosen = std::ranges::find(profile.dumps, choice.number, &Dump::number);
  std::vector<Census> censuses;
  for (const PackedCensus& packed :
       chosen_censuses(profile, chosen != profile.dumps.end() ? chosen->collection : UINT64_MAX)) {
    censuses.emplace_back(profile.unpack(packed));
  }
  const auto is_news = [&](const Dump& dump) {
    return censuses.empty() || censuses.back().head.collection < dump.collection;
  };
  if (choice.number) {
    if (chosen == profile.dumps.end() || is_news(*chosen)) {
      add_dump(profile, choice.number, choice, censuses, notes);
    }
    return with_merged_paths(std::move(censuses));
  }
  const bool is_whole = !profile.stopped_after && !profile.stopped_at;
  for (const Dump* dump : telling_dumps(profile)) {
    if (!is_news(*dump) || dump->file_bytes > choice.max_bytes) continue;
    try {
      // If the latest dump has been deleted, an earlier one may do.
      const bool takes_any = is_whole && dump == &profile.dumps.back();
      add_dump(profile, takes_any ? std::nullopt : std::optional(dump->number), choice, censuses,
               notes);
    } catch (const Error& error) {
      notes.push_back(fmt::format("The heap dump was left out: {}.", error.what()));
    }
  }
  return with_merged_paths(std::move(censuses));
}

void add_census_of(const HeapGraph& graph, uint64_t allocated_bytes,
                   std::vector<Census>& censuses) {
  Census census(
      census_of(graph, censuses.empty() ? std::vector<uint64_t>() : censuses.back().sorted_keys()));
  census.head.allocated_bytes = allocated_bytes;
  // A dump's graph does not say which objects expire, so the census before it must do.
  std::unordered_map<uint64_t, MemberStates> states;
  for (size_t node = 0; !censuses.empty() && node < censuses.back().nodes.size(); ++node) {
    states[censuses.back().keys[node]] = censuses.back().nodes[node].states;
  }
  for (size_t node = 0; node < census.nodes.size(); ++node) {
    MemberStates& now = census.nodes[node].states = states[census.keys[node]];
    now.items = 0;
    if (census.type_of(node).name != kTimerType) now.disposed = 0;
  }
  censuses.emplace_back(std::move(census));
}

}  // namespace heapbuddy
