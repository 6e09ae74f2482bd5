#include "profiler/native/descriptor_table.h"

#include <fcntl.h>
#include <sys/mman.h>

#include <cerrno>
#include <new>

namespace heapbuddy {
namespace {

constexpr size_t kTableBytes = DescriptorTable::kMaxDescriptors * sizeof(uint64_t);
constexpr uint64_t kOneUse = uint64_t{1} << 32;
constexpr uint64_t kUses = ~(kOneUse - 1);

// Unlike poll() and fstat(), this never reaches the file's driver, so it cannot block or take an
// event that the program waits for.
bool is_closed_in_kernel(int number) { return fcntl(number, F_GETFD) < 0 && errno == EBADF; }

}  // namespace

DescriptorTable::DescriptorTable(SiteTable& sites) : sites_(sites) {
  void* const memory =
      mmap(nullptr, kTableBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (memory == MAP_FAILED) throw std::bad_alloc();
  // Most programs use only the first page.
  madvise(memory, kTableBytes, MADV_NOHUGEPAGE);
  entries_ = static_cast<std::atomic<Entry>*>(memory);
}

DescriptorTable::~DescriptorTable() { munmap(entries_, kTableBytes); }

void DescriptorTable::add(int number, SiteId site) {
  if (!has_room_for(number)) return;
  sites_.count_acquired(site, 1, 0, false);
  for (int end = end_; end <= number && !end_.compare_exchange_weak(end, number + 1);) {
  }
  Entry earlier = entries_[number];
  while (!entries_[number].compare_exchange_weak(earlier, (earlier & kUses) + kOneUse + site + 1)) {
  }
  count_closed(earlier, kNoType);
}

void DescriptorTable::remove(int number, TypeId finalizer_type) {
  if (has_room_for(number)) count_closed(entries_[number].fetch_and(kUses), finalizer_type);
}

void DescriptorTable::remove_closed(int max_checks) {
  const int end = end_;
  for (int visited = 0; visited < end && max_checks > 0; ++visited) {
    const int number = next_checked_;
    next_checked_ = (number + 1) % end;
    Entry entry = entries_[number];
    if (!is_open(entry)) continue;
    --max_checks;
    if (is_closed_in_kernel(number) &&
        entries_[number].compare_exchange_strong(entry, entry & kUses)) {
      count_closed(entry, kNoType);
    }
  }
}

void DescriptorTable::count_closed(Entry entry, TypeId finalizer_type) {
  if (is_open(entry)) sites_.count_released(static_cast<SiteId>(entry) - 1, 1, 0, finalizer_type);
}

}  // namespace heapbuddy
