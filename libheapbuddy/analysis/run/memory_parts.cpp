#include "libheapbuddy/analysis/run/memory_parts.h"

#include <algorithm>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace heapbuddy {
namespace {

// Libraries beyond these share one part.
constexpr size_t kMaxLibraryParts = 6;
constexpr size_t kMaxCoarseMoments = 400;

uint64_t at(const std::vector<uint64_t>& bytes, size_t index) {
  return index < bytes.size() ? bytes[index] : 0;
}

uint64_t sum_of(const std::vector<uint64_t>& bytes) {
  return std::accumulate(bytes.begin(), bytes.end(), uint64_t{0});
}

// A minor collection leaves old garbage among its survivors. A census tells how much, until the
// next major.
class OldGarbage {
 public:
  explicit OldGarbage(const Profile& profile) {
    for (const CollectionEntry& collection : profile.collections) {
      if (collection.kind == CollectionKind::kMajor) bytes_since_[collection.time_us] = 0;
    }
    for (const PackedCensus& census : profile.censuses) {
      const CensusHead& head = census.head();
      const Collection* const collection = profile.find_collection(head.collection);
      // A thinned log may lack the major that followed.
      if (collection == nullptr || profile.thinned_until_us > head.time_us) continue;
      bytes_since_[head.time_us] = excess(collection->after.live_bytes, head.reachable.bytes);
    }
  }

  uint64_t left_of(uint64_t survived_bytes, uint64_t time_us) const {
    const auto next = bytes_since_.upper_bound(time_us);
    return excess(survived_bytes, next != bytes_since_.begin() ? std::prev(next)->second : 0);
  }

 private:
  std::map<uint64_t, uint64_t> bytes_since_;  // by time
};

// Adds parts, none of which may take more than is left of what it lies in.
class PartList {
 public:
  PartList(uint64_t time_us, uint64_t rss_bytes) : result_{time_us, rss_bytes, {}, rss_bytes} {}

  uint64_t add(std::string name, uint64_t bytes, uint64_t room = UINT64_MAX) {
    bytes = std::min({bytes, room, result_.unexplained_bytes});
    result_.unexplained_bytes -= bytes;
    result_.parts.push_back({std::move(name), bytes});
    return bytes;
  }

  // An array that was never written is live without being resident.
  void add_managed(uint64_t heap_bytes, uint64_t uncollected_bytes, uint64_t survived_bytes) {
    heap_bytes -= add(kLiveObjectsPart, survived_bytes, heap_bytes);
    heap_bytes -= add(kGarbagePart, excess(uncollected_bytes, survived_bytes), heap_bytes);
    add(kManagedFreePart, heap_bytes);
  }

  MemoryParts take() { return std::move(result_); }

 private:
  MemoryParts result_;
};

std::vector<uint32_t> largest_libraries(const Resources& resources) {
  std::vector<uint64_t> peaks(resources.libraries.size());
  for (const MemorySample& sample : resources.samples) {
    for (size_t library = Resources::kMarshal; library < peaks.size(); ++library) {
      peaks[library] = std::max(
          peaks[library], at(sample.block_bytes, library) + at(sample.mapping_bytes, library));
    }
  }
  std::vector<uint32_t> libraries;
  for (uint32_t library = 0; library < peaks.size(); ++library) {
    if (peaks[library] != 0) libraries.push_back(library);
  }
  std::ranges::stable_sort(libraries, std::greater(),
                           [&](uint32_t library) { return peaks[library]; });
  libraries.resize(std::min(libraries.size(), kMaxLibraryParts));
  return libraries;
}

MemoryParts parts_of(const MemorySample& sample, const Resources& resources,
                     const std::vector<uint32_t>& libraries) {
  const ResidentParts& resident = sample.parts;
  // A small block counts as resident, and a sampled one is an estimate, so the blocks may exceed
  // malloc's pages.
  const double block_share =
      std::min(1.0, share_of(resident.malloc_bytes, sum_of(sample.block_bytes)));
  const double mapping_share =
      std::min(1.0, share_of(resident.library_mapping_bytes, sum_of(sample.mapping_bytes)));
  const auto scaled = [](uint64_t bytes, double share) {
    return static_cast<uint64_t>(std::min(0x1p62, static_cast<double>(bytes) * share));
  };
  const uint64_t blocks = scaled(sum_of(sample.block_bytes), block_share);
  const uint64_t runtime_blocks = scaled(at(sample.block_bytes, Resources::kRuntime), block_share);

  PartList list(sample.time_us, resident.rss_bytes);
  list.add_managed(resident.collector_bytes, sample.managed_bytes, sample.survived_bytes);
  uint64_t native = excess(blocks, runtime_blocks) + resident.library_mapping_bytes;
  for (const uint32_t library : libraries) {
    native -= list.add("native blocks: " + resources.libraries[library],
                       scaled(at(sample.block_bytes, library), block_share) +
                           scaled(at(sample.mapping_bytes, library), mapping_share),
                       native);
  }
  list.add("native blocks: others", native);
  list.add(kMallocFreePart, excess(resident.malloc_bytes, blocks));
  const bool has_kept = resources.samples.back().kept_for_profiler_bytes != 0;
  const uint64_t kept =
      has_kept ? std::min(runtime_blocks, scaled(sample.kept_for_profiler_bytes, block_share)) : 0;
  list.add(kRuntimePart, resident.code_bytes + runtime_blocks - kept);
  if (has_kept) list.add(kKeptForProfilerPart, kept);
  list.add(kStacksPart, resident.stack_bytes);
  list.add(kFilesPart, resident.file_bytes);
  list.add(kProfilerPart, resident.profiler_bytes);
  return list.take();
}

std::vector<MemoryParts> coarse_parts(const Profile& profile) {
  const OldGarbage garbage(profile);
  std::vector<MemoryParts> moments;
  const size_t count = profile.progress.size();
  const uint64_t step_us = count > kMaxCoarseMoments ? profile.time_us / kMaxCoarseMoments : 0;
  for (size_t index = 0; index < count; ++index) {
    const Progress& progress = profile.progress[index];
    if (progress.usage.rss_bytes == 0 ||
        (!moments.empty() && progress.time_us < moments.back().time_us + step_us &&
         index + 1 < count)) {
      continue;
    }
    const auto next =
        std::ranges::upper_bound(profile.collections, progress.time_us, {}, &Collection::time_us);
    PartList list(progress.time_us, progress.usage.rss_bytes);
    list.add(kProfilerPart, progress.usage.profiler_bytes);
    list.add_managed(std::max(progress.usage.heap_bytes, progress.usage.live_bytes),
                     progress.usage.live_bytes,
                     next == profile.collections.begin()
                         ? 0
                         : garbage.left_of((next - 1)->after.live_bytes, progress.time_us));
    moments.push_back(list.take());
  }
  return moments;
}

}  // namespace

uint64_t MemoryParts::bytes_of(std::string_view name) const {
  const auto part = std::ranges::find(parts, name, &MemoryPart::name);
  return part != parts.end() ? part->bytes : 0;
}

std::vector<MemoryParts> memory_over_time(const Profile& profile) {
  const Resources& resources = profile.resources;
  if (resources.samples.empty()) return coarse_parts(profile);
  const std::vector<uint32_t> libraries = largest_libraries(resources);
  std::vector<MemoryParts> moments;
  const OldGarbage garbage(profile);
  for (MemorySample sample : resources.samples) {
    sample.survived_bytes = garbage.left_of(sample.survived_bytes, sample.time_us);
    moments.push_back(parts_of(sample, resources, libraries));
  }

  // The first collection after Main tells exactly what was garbage in the last sample.
  const auto last = std::ranges::find_if(profile.collections, is_after_main);
  if (resources.exit_us && last != profile.collections.end()) {
    MemorySample sample = resources.samples.back();
    sample.survived_bytes = last->after.live_bytes;
    sample.managed_bytes = last->after.live_bytes + last->freed_bytes;
    moments.back() = parts_of(sample, resources, libraries);
  }
  return moments;
}

uint64_t peak_rss_of(const Profile& profile) {
  uint64_t peak = profile.peak_rss_bytes.value_or(0);
  for (const Progress& progress : profile.progress) peak = std::max(peak, progress.usage.rss_bytes);
  for (const Collection& collection : profile.collections) {
    peak = std::max(peak, collection.after.rss_bytes);
  }
  for (const MemorySample& sample : profile.resources.samples) {
    peak = std::max(peak, sample.parts.rss_bytes);
  }
  return peak;
}

}  // namespace heapbuddy
