#include "profiler/stacks/stack_cache.h"

#include <algorithm>
#include <new>
#include <utility>

namespace heapbuddy {
namespace {

// A thread's arena doubles each time it fills, while the budget of all threads lasts.
constexpr size_t kFirstArenaBytes = size_t{16} << 10;
constexpr size_t kMaxArenaBytes = size_t{1} << 20;
constexpr size_t kBudgetBytes = size_t{12} << 20;

constexpr size_t kMaxWords = 512;
constexpr size_t kMaxPerBucket = 16;

}  // namespace

void StackCache::add(const uintptr_t* frame_pointer, TypeId type, std::span<const StackWord> words,
                     ContextId context) {
  if (words.size() > kMaxWords || words.front().slot - frame_pointer > UINT16_MAX) return;
  const auto group_count = static_cast<uint16_t>((words.size() + kGroup - 1) / kGroup);
  const size_t needed = Entry::bytes_for(group_count) / sizeof(uint64_t);
  if (used_ + needed > arena_.size()) make_room();

  Place& bucket = buckets_[bucket_of(frame_pointer, type)];
  Entry* entry = new (&arena_[used_]) Entry{frame_pointer, type, bucket, context, group_count};
  for (size_t index = 0; index < group_count * kGroup; ++index) {
    // Innermost first, where stacks differ most.
    const StackWord& word = words[words.size() - 1 - std::min(index, words.size() - 1)];
    WordGroup& group = entry->groups()[index / kGroup];
    group.offsets[index % kGroup] = static_cast<uint16_t>(word.slot - frame_pointer);
    group.values[index % kGroup] = word.value;
  }
  set_successor(*entry, used_);
  if (latest_ != kNowhere) set_successor(entry_at(latest_), used_);
  bucket = latest_ = used_;
  used_ += needed;

  for (size_t length = 1; entry->next_in_bucket != kNowhere && length < kMaxPerBucket; ++length) {
    entry = &entry_at(entry->next_in_bucket);
  }
  entry->next_in_bucket = kNowhere;
}

void StackCache::clear() {
  used_ = kNowhere + 1;
  if (std::exchange(latest_, kNowhere) != kNowhere) buckets_.fill(kNowhere);
}

void StackCache::make_room() {
  const size_t bytes = arena_.size() * sizeof(uint64_t);
  if (bytes != 0 && (bytes >= kMaxArenaBytes || all_bytes_ + bytes > kBudgetBytes)) return clear();
  const size_t more = std::max(bytes, kFirstArenaBytes);
  arena_.resize((bytes + more) / sizeof(uint64_t));
  all_bytes_ += more;
}

}  // namespace heapbuddy
