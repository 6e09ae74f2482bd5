#pragma once

#include <sys/mman.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <type_traits>
#include <utility>

namespace heapbuddy {

// A vector that takes its memory straight from the kernel, so it may be used while the world is
// stopped, when a suspended thread could hold malloc's lock. It grows by remapping: there is never
// a second copy, and unused capacity is not resident.
//
// Throwing would call malloc too. When the kernel refuses, the elements are dropped and failed()
// stays true; the owner must check it before trusting the contents.
template <class T>
class MappedVector {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  MappedVector() = default;
  MappedVector(const MappedVector&) = delete;
  MappedVector& operator=(const MappedVector&) = delete;
  MappedVector(MappedVector&& other) noexcept { swap(other); }
  MappedVector& operator=(MappedVector&& other) noexcept {
    swap(other);
    return *this;
  }
  ~MappedVector() {
    if (data_ != nullptr) munmap(data_, mapped_bytes_);
  }

  void swap(MappedVector& other) noexcept {
    std::swap(data_, other.data_);
    std::swap(size_, other.size_);
    std::swap(capacity_, other.capacity_);
    std::swap(mapped_bytes_, other.mapped_bytes_);
    std::swap(failed_, other.failed_);
  }

  // Makes room for `count` more elements and returns where they go, or null. commit() adds them.
  T* prepare(size_t count) {
    if (capacity_ - size_ < count && !grow(size_ + count)) [[unlikely]] {
      return nullptr;
    }
    return data_ + size_;
  }
  void commit(size_t count) { size_ += count; }

  void push_back(const T& value) {
    if (T* place = prepare(1)) {
      *place = value;
      commit(1);
    }
  }

  void append(std::span<const T> values) {
    if (values.empty()) return;
    if (T* place = prepare(values.size())) {
      std::memcpy(place, values.data(), values.size_bytes());
      commit(values.size());
    }
  }

  // Adds zeroed elements until there are at least `size`. False if there is no memory.
  bool extend_to(size_t size) {
    if (size <= size_) [[likely]] {
      return true;
    }
    T* place = prepare(size - size_);
    if (place == nullptr) return false;
    std::memset(static_cast<void*>(place), 0, (size - size_) * sizeof(T));
    size_ = size;
    return true;
  }

  void truncate(size_t size) { size_ = std::min(size, size_); }
  void clear() { size_ = 0; }

  // Gives back the pages that lie more than `spare_bytes` beyond the last element.
  void release_spare(size_t spare_bytes = 0) {
    const size_t kept = whole_blocks(size_ * sizeof(T) + spare_bytes + 1);
    if (kept >= mapped_bytes_ || mremap(data_, mapped_bytes_, kept, 0) == MAP_FAILED) return;
    mapped_bytes_ = kept;
    capacity_ = kept / sizeof(T);
  }

  T& operator[](size_t index) { return data_[index]; }
  const T& operator[](size_t index) const { return data_[index]; }
  T* data() { return data_; }
  const T* data() const { return data_; }
  T* begin() { return data_; }
  T* end() { return data_ + size_; }
  const T* begin() const { return data_; }
  const T* end() const { return data_ + size_; }
  std::span<const T> view() const { return {data_, size_}; }
  size_t size() const { return size_; }
  size_t size_bytes() const { return size_ * sizeof(T); }
  bool empty() const { return size_ == 0; }
  bool failed() const { return failed_; }

 private:
  // A multiple of every page size in use.
  static constexpr size_t kBlockBytes = size_t{64} << 10;

  static size_t whole_blocks(size_t bytes) {
    return (bytes + kBlockBytes - 1) / kBlockBytes * kBlockBytes;
  }

  [[gnu::noinline]] bool grow(size_t needed) {
    const size_t bytes = whole_blocks(std::max(needed * sizeof(T), mapped_bytes_ / 2 * 3));
    void* memory = data_ == nullptr ? mmap(nullptr, bytes, PROT_READ | PROT_WRITE,
                                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)
                                    : mremap(data_, mapped_bytes_, bytes, MREMAP_MAYMOVE);
    if (memory == MAP_FAILED) {
      failed_ = true;
      return false;
    }
    data_ = static_cast<T*>(memory);
    mapped_bytes_ = bytes;
    capacity_ = bytes / sizeof(T);
    return true;
  }

  T* data_ = nullptr;
  size_t size_ = 0;
  size_t capacity_ = 0;
  size_t mapped_bytes_ = 0;
  bool failed_ = false;
};

using ByteBuffer = MappedVector<uint8_t>;
using Bytes = std::span<const uint8_t>;

}  // namespace heapbuddy
