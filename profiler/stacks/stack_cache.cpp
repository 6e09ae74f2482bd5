#include "profiler/stacks/stack_cache.h"

#include <algorithm>
#include <new>
#include <utility>

namespace heapbuddy {
namespace {

// A thread's arena doubles each time it fills, while the budget of all threads lasts.
constexpr size_t kFirstArenaBytes = size_t{16} << 10;
constexpr size_t kMaxArenaBytes = size_t{4} << 20;
constexpr size_t kBudgetBytes = size_t{12} << 20;
constexpr size_t kArenaBytesPerBucket = 512;

constexpr size_t kMaxWords = 512;

constexpr uint32_t kPlaceMask = kMaxArenaBytes / 16 - 1;

// Two return addresses this close are taken to lie in the same method.
constexpr uintptr_t kMethodBytes = uintptr_t{1} << 14;

uint64_t mix(uint64_t hash, uint64_t more) {
  return (hash ^ hash >> 32 ^ more) * 0x9e3779b97f4a7c15;
}

uint32_t with_type(uint64_t hash, uintptr_t type_key) { return mix(hash, type_key) >> 32; }

}  // namespace

// The stack pointer is the sum of all frame sizes, so together with the unchanged part it nearly
// identifies a stack. The first word that changed tells a method's calls apart, unless another
// method is running there, and the word is one of its locals.
uint64_t StackCache::hash_of(const KnownStack& known, size_t unchanged, const Word* frame_pointer) {
  uint64_t hash = mix(0, reinterpret_cast<uintptr_t>(frame_pointer));
  if (unchanged > 0) {
    hash = mix(hash, uint64_t{known[unchanged - 1].index} << 32 | known[unchanged - 1].path);
  }
  if (unchanged < known.size() && known.slot_of(known[unchanged]) > frame_pointer) {
    const Word changed = *known.slot_of(known[unchanged]);
    if (changed - known[unchanged].value + kMethodBytes < 2 * kMethodBytes) {
      hash = mix(hash, changed);
    }
  }
  return hash;
}

StackCache::Entry* StackCache::search(const KnownStack& known, const Word* frame_pointer,
                                      uintptr_t type_key) {
  if (const Place earlier = latest_->earlier_successor; earlier != kNowhere) {
    Entry& entry = entry_at(earlier);
    prefetch(&entry);
    if (entry.applies(known, frame_pointer, type_key)) {
      latest_->precede(earlier);
      return &entry;
    }
  }
  const size_t unchanged = known.count_unchanged(frame_pointer);
  const uint32_t hash = with_type(hash_of(known, unchanged, frame_pointer), type_key);
  for (const uint32_t way : buckets_[hash & (buckets_.size() - 1)].ways) {
    if ((way ^ hash) > kPlaceMask || way == kNowhere) continue;
    Entry& entry = entry_at(way & kPlaceMask);
    prefetch(&entry);
    if (entry.join < unchanged && entry.matches(known, frame_pointer, type_key)) {
      latest_->precede(way & kPlaceMask);
      return &entry;
    }
  }
  return nullptr;
}

void StackCache::add(uint64_t hash, const KnownStack& known, size_t join, size_t end,
                     const Word* frame_pointer, const ObjectType& type, ContextId context) {
  const size_t count = end - join;
  if (count > kMaxWords) return;
  // The last entry is followed by a group's room, for KnownStack::restore().
  const size_t needed = units_for(count + KnownStack::kGroup);
  if ((arena_.size() + needed) * sizeof(Unit) > buckets_.size() * kArenaBytesPerBucket) {
    make_room();
  }

  const auto place = static_cast<Place>(arena_.size());
  if (latest_ != nullptr) latest_->precede(place);
  Unit* const memory = arena_.prepare(needed);
  if (memory == nullptr) throw std::bad_alloc();
  latest_ = expected_ = new (memory) Entry{frame_pointer,
                                           type.key,
                                           {type.shape, context},
                                           static_cast<uint32_t>(join),
                                           static_cast<uint16_t>(count),
                                           static_cast<uint16_t>(known.size() - join - 1),
                                           place,
                                           with_type(hash, type.key)};
  std::copy_n(&known[join], count, reinterpret_cast<StackWord*>(latest_ + 1));
  arena_.commit(units_for(count));
  file(place);
}

void StackCache::file(Place place) {
  static_assert(kMaxArenaBytes / sizeof(Unit) == kPlaceMask + 1);
  const uint32_t hash = entry_at(place).hash;
  auto& ways = buckets_[hash & (buckets_.size() - 1)].ways;
  std::shift_right(ways.begin(), ways.end(), 1);
  ways.front() = (hash & ~kPlaceMask) | place;
}

void StackCache::clear() {
  latest_ = expected_ = nullptr;
  arena_.clear();
  buckets_.clear();
}

void StackCache::make_room() {
  size_t bytes = 2 * buckets_.size() * kArenaBytesPerBucket;
  if (bytes > peak_bytes_ &&
      (bytes > kMaxArenaBytes || all_bytes_ + bytes - peak_bytes_ > kBudgetBytes)) {
    clear();
  }
  if (buckets_.empty()) {
    bytes = kFirstArenaBytes;
    arena_.extend_to(kNowhere + 1);
    if (arena_.failed()) throw std::bad_alloc();
  }
  if (bytes > peak_bytes_) all_bytes_ += bytes - std::exchange(peak_bytes_, bytes);
  buckets_.assign(bytes / kArenaBytesPerBucket, {});
  for (Place place = kNowhere + 1; place < arena_.size();
       place += units_for(entry_at(place).word_count)) {
    file(place);
  }
}

}  // namespace heapbuddy
