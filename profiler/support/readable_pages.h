#pragma once

#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <cerrno>
#include <cstdint>
#include <cstring>
#include <ctime>

#include "libheapbuddy/base/mapped_map.h"

namespace heapbuddy {

// Tells whether an address can be read, while no mapping changes. It asks the kernel once for each
// page. Safe in a pause.
class ReadablePages {
 public:
  static constexpr uint64_t kPageBytes = 4096;  // divides every page size in use

  bool contains(uint64_t address) { return address / kPageBytes == latest_ || ask(address); }

  bool contains(uint64_t start, uint64_t bytes) {
    for (uint64_t page = start - start % kPageBytes; page < start + bytes; page += kPageBytes) {
      if (!contains(page)) return false;
    }
    return true;
  }

  // For a page that is not the heap's, and so may be unmapped even now.
  void forget(uint64_t address) {
    known_[address / kPageBytes / 64 + 1].asked &= ~(uint64_t{1} << address / kPageBytes % 64);
    latest_ = UINT64_MAX;
  }

  // A wait that cannot last reads a word, needs no descriptor, and is allowed in every sandbox.
  static bool kernel_can_read(uint64_t page) {
    constexpr uint32_t kUnlikely = 0x5eb1d0c7;
    const timespec no_time{};
    return syscall(SYS_futex, page * kPageBytes, FUTEX_WAIT_PRIVATE, kUnlikely, &no_time) == 0 ||
           errno == EAGAIN || errno == ETIMEDOUT;
  }

 private:
  struct Pages {
    uint64_t asked;
    uint64_t readable;
  };

  bool ask(uint64_t address) {
    if (address >> 48 != 0) return false;
    const uint64_t page = address / kPageBytes;
    const uint64_t bit = uint64_t{1} << page % 64;
    Pages& pages = known_[page / 64 + 1];
    if ((pages.asked & bit) == 0 || known_.failed()) {
      pages.asked |= bit;
      pages.readable = kernel_can_read(page) ? pages.readable | bit : pages.readable & ~bit;
    }
    if ((pages.readable & bit) == 0) return false;
    latest_ = page;
    return true;
  }

  MappedMap<Pages> known_;
  uint64_t latest_ = UINT64_MAX;
};

// It need not be aligned.
template <class T = uintptr_t>
T read_at(uint64_t address) {
  T value;
  std::memcpy(&value, reinterpret_cast<const void*>(address), sizeof(value));
  return value;
}

}  // namespace heapbuddy
