#include "profiler/mono/sgen/sgen_roots.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <ranges>

#include "profiler/mono/heap/traced_heap.h"
#include "profiler/mono/sgen/mark_bits.h"
#include "profiler/support/memory_probe.h"
#include "profiler/trace/trace_child.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxThreadInfoBytes = 4096;
constexpr size_t kRegisterBytes = 36 * kWordBytes;
constexpr uint64_t kMaxRedZoneBytes = 256;

// Mono gives the place where it began to scan as the slot of a stack's roots. That value is looked
// for in the thread's record, where the registers after it have the stack pointer once more.
std::optional<size_t> find_stack_pointer(uint64_t info, uint64_t slot) {
  ReadablePages pages;
  for (size_t offset = 0; offset < kMaxThreadInfoBytes; offset += kWordBytes) {
    const uint64_t place = info + offset;
    if (!pages.contains(place, kWordBytes + kRegisterBytes)) break;
    if (read_at(place) - slot >= kWordBytes) continue;
    for (size_t next = kWordBytes; next <= kRegisterBytes; next += kWordBytes) {
      if (read_at(place + next) - slot <= kMaxRedZoneBytes) return offset;
    }
  }
  return std::nullopt;
}

bool is_young(uint64_t word) {
  return mono.gc_get_generation(reinterpret_cast<MonoObject*>(word)) == 0;
}

// Finds the old object that a word of a stack points into. The word may lead anywhere, and threads
// that Mono does not stop may unmap that memory, so the kernel reads it until a vtable has been
// seen.
class OldObjectFinder {
 public:
  explicit OldObjectFinder(TracedHeap& heap) : heap_(heap) {
    if (!TraceChild::is_in_child() && !memory_.emplace()) heap.fail();
  }

  // 0 if there is none. A large one is found only from the page in which it starts.
  uint64_t around(uint64_t word) {
    if (word >> 48 != 0) return 0;
    Page& page = pages_[word / kPageBytes];
    if (!std::exchange(page.has_slot_bytes, true) && copy(marks_.block_of(word), kWordBytes)) {
      std::memcpy(&page.slot_bytes, words_.data(), sizeof(page.slot_bytes));
    }
    if (const uint64_t small = small_object_around(word, page.slot_bytes)) return small;
    if (!std::exchange(page.has_large_object, true)) {
      page.large_object = large_object_in(word - word % kPageBytes);
    }
    return page.large_object <= word ? page.large_object : 0;
  }

 private:
  static constexpr uint64_t kPageBytes = ReadablePages::kPageBytes;

  struct Page {
    uint64_t large_object;
    uint16_t slot_bytes;  // if the page is in a block of small objects
    bool has_large_object;
    bool has_slot_bytes;
  };

  // Into `words_`. A child has no other thread.
  bool copy(uint64_t start, uint64_t bytes) {
    if (memory_) return memory_->copy(start, words_.data(), bytes);
    for (uint64_t page = start / kPageBytes; page * kPageBytes < start + bytes; ++page) {
      if (!ReadablePages::kernel_can_read(page)) return false;
    }
    std::memcpy(words_.data(), reinterpret_cast<const void*>(start), bytes);
    return true;
  }

  uint64_t small_object_around(uint64_t word, uint64_t slot_bytes) {
    if (slot_bytes == 0 || slot_bytes % kWordBytes != 0 || slot_bytes > sizeof(words_)) return 0;
    const uint64_t end = word - word % kWordBytes + kWordBytes;
    const uint64_t start = std::max(end - slot_bytes, marks_.block_of(word));
    if (!copy(start, end - start)) return 0;
    for (size_t index = (end - start) / kWordBytes; index-- > 0;) {
      const uint64_t address = start + index * kWordBytes;
      if (heap_.is_vtable(words_[index]) && is_around(address, word)) return address;
    }
    return 0;
  }

  // SGen puts it anywhere in its first page, with its size two words before it.
  uint64_t large_object_in(uint64_t page) {
    if (!copy(page, kPageBytes)) return 0;
    for (size_t index = 2; index < kPageBytes / kWordBytes; ++index) {
      const uint64_t bytes = words_[index - 2];
      const uint64_t address = page + index * kWordBytes;
      if (SgenMarks::is_large(bytes) && bytes <= kMaxObjectBytes &&
          heap_.is_vtable(words_[index]) && is_around(address, page + kPageBytes)) {
        return address;
      }
    }
    return 0;
  }

  // The size beside the mark bit confirms an object.
  bool is_around(uint64_t address, uint64_t word) {
    const TracedHeap::Object object = heap_.probe(address);
    const uint64_t bytes = aligned_size(object.size.bytes);
    const uint64_t header =
        SgenMarks::is_large(bytes) ? address - 2 * kWordBytes : marks_.block_of(address);
    return object && word - address < bytes && heap_.pages().contains(header) &&
           marks_.mark_of(address, bytes) != SgenMarks::Mark::kUnreadable;
  }

  TracedHeap& heap_;
  const SgenMarks marks_;
  std::optional<MemoryProbe> memory_;
  MappedMap<Page> pages_;
  std::array<uint64_t, 1024> words_{};  // of the largest slot
};

}  // namespace

void SgenRoots::start(bool is_major, bool is_concurrent) {
  reported_.clear();
  has_collection_ = true;
  is_major_ = is_major;
  is_concurrent_ = is_concurrent;
}

// A trace finds the values of weak tables by their keys.
void SgenRoots::add(std::span<const uint8_t* const> slots, std::span<MonoObject* const> objects) {
  for (size_t index = 0; index < slots.size(); ++index) {
    if (address_of(slots[index]) == kEphemeronSlot) continue;
    reported_.push_back({address_of(slots[index]), address_of(objects[index])});
  }
}

void SgenRoots::clear() {
  reported_ = {};
  has_collection_ = false;
}

bool SgenRoots::prepare(const RootRegistry::Locked& ranges) {
  for (const RootSlot& root : reported_ | std::views::reverse) {
    if (stack_pointer_offset_) break;
    const RegisteredRange* const range = ranges.around(root.slot);
    if (range == nullptr || range->thread_info == nullptr) continue;
    stack_pointer_offset_ = find_stack_pointer(address_of(range->thread_info), root.slot);
  }
  interpreter_.find(ranges);
  return !reported_.failed() && !interpreter_.failed() &&
         (is_major_ || (stack_pointer_offset_ && MemoryProbe()));
}

// A stack's outer frames come first, as they are the likelier owners of what several frames share.
void SgenRoots::find_roots(const RootRegistry::Locked& ranges, TracedHeap& heap) const {
  const auto is_on_stack = [&](const RootSlot& root) {
    const RegisteredRange* const range = ranges.around(root.slot);
    return range == nullptr || range->kind == RootKind::kStack;
  };
  AddressSet pinned;
  MappedVector<RootSlot> on_stacks;
  for (const RootSlot& root : reported_) {
    if (is_on_stack(root)) on_stacks.push_back(root);
    if (!is_on_stack(root) || on_stacks.failed()) heap.add_root(root.slot, root.target);
  }
  for (const RootSlot& root : on_stacks) pinned.insert(root.target);

  std::optional<OldObjectFinder> old_objects;
  if (!is_major_) old_objects.emplace(heap);
  const auto scan = [&](uint64_t start, uint64_t end, uint64_t stack_slot) {
    if (!heap.pages().contains(start, end - start)) return;
    for (uint64_t place = end - kWordBytes; place >= start; place -= kWordBytes) {
      const uint64_t word = read_at(place);
      if (word >> 16 == 0) continue;
      const uint64_t object = word % kWordBytes == 0 && pinned.contains(word) ? word
                              : is_young(word) || !old_objects || ranges.around(word) != nullptr
                                  ? 0
                                  : old_objects->around(word);
      if (object != 0) heap.add_root(stack_slot, object);
    }
  };
  for (const auto& [start, range] : ranges.all()) {
    if (range.thread_info == nullptr || !stack_pointer_offset_) continue;
    const uint64_t place = address_of(range.thread_info) + *stack_pointer_offset_;
    if (!heap.pages().contains(place)) continue;
    const uint64_t depth = aligned_size(read_at(place));
    // It is null for a thread that SGen passes over.
    if (depth - start >= range.bytes) continue;
    scan(depth, start + range.bytes - range.bytes % kWordBytes, depth);
    scan(place + kWordBytes, place + kWordBytes + kRegisterBytes, depth);
  }
  for (const InterpreterStacks::Span& span : interpreter_.spans()) {
    if (!old_objects) old_objects.emplace(heap);
    if (!heap.pages().contains(span.start, span.end - span.start)) continue;
    for (uint64_t place = span.start; place < span.end; place += kWordBytes) {
      const uint64_t word = read_at(place);
      if (word >> 16 == 0) continue;
      const uint64_t object = is_young(word) ? word : old_objects->around(word);
      if (object != 0) heap.add_root(span.stack_slot, object);
    }
  }
  for (const RootSlot& root : on_stacks) heap.add_root(root.slot, root.target);
}

}  // namespace heapbuddy
