// A plugin with an allocator of its own, which it calls through imports that are bound lazily. Only
// RTLD_DEEPBIND makes those lead here rather than to libc.

#include <array>
#include <cstddef>

#define EXPORTED extern "C" [[gnu::visibility("default"), gnu::noinline]]

namespace {

std::array<char, 128> only_block;

}  // namespace

EXPORTED void* malloc(size_t size) noexcept {
  return size <= only_block.size() ? only_block.data() : nullptr;
}

EXPORTED void free(void* /*ptr*/) noexcept {}

EXPORTED bool gets_own_block() {
  void* volatile block = malloc(100);
  // The compiler takes it that malloc never returns a variable's address.
  void* volatile own = only_block.data();
  const bool is_own = block == own;
  free(block);
  return is_own;
}
