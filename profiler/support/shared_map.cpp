#include "profiler/support/shared_map.h"

#include <sys/mman.h>

#include <algorithm>
#include <bit>
#include <new>
#include <span>

namespace heapbuddy {
namespace {

constexpr size_t kMinSlots = 1024;
constexpr size_t kLargeSlots = size_t{1} << 18;

}  // namespace

SharedMap::Table SharedMap::Table::allocate(size_t min_slots) {
  const size_t slots = std::bit_ceil(std::max(min_slots, kMinSlots));
  // Every page will be touched at once, and one call is far cheaper than a fault for each.
  void* memory = mmap(nullptr, slots * sizeof(Slot), PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS | MAP_POPULATE, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  return Table(reinterpret_cast<uintptr_t>(memory) | (64 - std::countr_zero(slots)));
}

bool SharedMap::Table::store(uint64_t key, uint64_t value) const {
  for (size_t index = home_of(key);; index = (index + 1) & mask()) {
    Slot& slot = slots()[index];
    const uint64_t found = slot.key.load(std::memory_order_relaxed);
    if (found != key && found != 0) continue;
    slot.value.store(value, std::memory_order_release);
    slot.key.store(key, std::memory_order_release);
    return found == 0;
  }
}

SharedMap::SharedMap() : table_(Table::allocate(kMinSlots).word()) {}

void SharedMap::set(uint64_t key, uint64_t value) {
  // A large table may fill to three quarters, as its memory then matters more than a longer probe.
  const size_t slots = Table(table_.load()).mask() + 1;
  if (used_ >= (slots < kLargeSlots ? slots / 2 : slots / 4 * 3)) rebuild();
  if (Table(table_.load()).store(key, value)) ++used_;
}

void SharedMap::clear() {
  const Table table(table_.load());
  for (Slot& slot : std::span(table.slots(), table.mask() + 1)) {
    slot.value.store(0, std::memory_order_relaxed);
  }
}

// The table stays mapped, because a reader may be in it, and reads as empty.
void SharedMap::release() {
  const Table table(table_.load());
  madvise(table.slots(), table.bytes(), MADV_DONTNEED);
  used_ = 0;
}

void SharedMap::rebuild() {
  const Table old(table_.load());
  const std::span<Slot> old_slots(old.slots(), old.mask() + 1);
  const size_t present = std::count_if(old_slots.begin(), old_slots.end(),
                                       [](const Slot& slot) { return slot.value.load() != 0; });
  const Table fresh = Table::allocate(present * 5 / 2);
  for (const Slot& slot : old_slots) {
    if (const uint64_t value = slot.value.load()) fresh.store(slot.key.load(), value);
  }
  used_ = present;
  table_.store(fresh.word(), std::memory_order_release);
  // A reader may still be in the old table, so its addresses stay mapped for good. Its memory goes
  // back to the kernel, after which it reads as empty: a miss.
  madvise(old.slots(), old.bytes(), MADV_DONTNEED);
}

}  // namespace heapbuddy
