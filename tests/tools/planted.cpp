// A library for P/Invoke whose native allocations are known. Natives.cs calls it.

#include <dlfcn.h>
#include <link.h>
#include <malloc.h>
#include <pthread.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <threads.h>
#include <unistd.h>

#include <cerrno>
#include <cstdlib>
#include <cstring>
#include <new>
#include <thread>
#include <vector>

#define EXPORTED extern "C" [[gnu::visibility("default")]]

namespace {

constexpr size_t kMegabyte = 1 << 20;

// Keeps the compiler from removing an allocation, or making a tail call of it.
void* kept(void* block) {
  asm volatile("" : : "r"(block) : "memory");
  return block;
}

[[gnu::always_inline]] inline void* map(size_t bytes) {
  return kept(mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
}

void (*release)(void*) = nullptr;

[[gnu::constructor]] void store_free() {
  release = reinterpret_cast<void (*)(void*)>(kept(reinterpret_cast<void*>(free)));
}

}  // namespace

EXPORTED void free_through_stored_pointer() { release(kept(malloc(1000))); }

// Leaves the 1 MB mapped on which a thread has run.
EXPORTED void plant_stack() {
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstack(&attributes, map(kMegabyte), kMegabyte);
  pthread_t thread{};
  if (pthread_create(&thread, &attributes, kept, nullptr) == 0) pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

// Leaves eight blocks, of 4,096 + 128 + 64 + 1,024 + 256 + 512 + 40 + 6 bytes.
EXPORTED void plant_family() {
  kept(realloc(kept(malloc(100)), 4096));
  kept(calloc(16, 8));
  kept(memalign(64, 64));
  kept(aligned_alloc(1024, 1024));
  void* block = nullptr;
  if (posix_memalign(&block, 256, 256) == 0) kept(block);
  kept(new char[512]);
  kept(operator new(40));
  kept(strdup(static_cast<const char*>(kept(const_cast<char*>("hello")))));
  free(kept(malloc(999)));
  delete[] static_cast<char*>(kept(new char[777]));
}

// What other allocators serve without malloc. Leaves four blocks, of 256 + 512 + 400 + 4 bytes.
EXPORTED void plant_extensions() {
  constexpr std::align_val_t kAlignment{64};
  kept(operator new(256, kAlignment));
  kept(operator new[](512, kAlignment, std::nothrow));
  kept(reallocarray(kept(malloc(10)), 4, 100));
  kept(strndup(static_cast<const char*>(kept(const_cast<char*>("hello"))), 3));
  operator delete(kept(operator new(128, kAlignment)), 128, kAlignment);
}

// Leaves 128 kB mapped and resident, which a child process could share.
EXPORTED void plant_shared_mapping() {
  constexpr size_t kBytes = 128 << 10;
  std::memset(
      kept(mmap(nullptr, kBytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0)), 1,
      kBytes);
}

// Leaves a thread that has ended, but keeps its stack.
EXPORTED void plant_unjoined_thread() {
  pthread_t thread{};
  if (pthread_create(&thread, nullptr, kept, nullptr) != 0) std::abort();
}

// Leaves a thread that never ends.
EXPORTED void plant_c11_thread() {
  thrd_t thread{};
  if (thrd_create(
          &thread, [](void*) { return pause(); }, nullptr) != thrd_success) {
    std::abort();
  }
}

// Leaves nothing of its threads, which it joins, or detaches before or after their end.
EXPORTED void release_threads() {
  std::thread(kept, nullptr).join();
  std::thread(usleep, 500).detach();
  std::thread ended(kept, nullptr);
  thrd_t joined{};
  int result = 0;
  if (thrd_create(
          &joined, [](void*) { return usleep(500) + 7; }, nullptr) != thrd_success ||
      thrd_join(joined, &result) != thrd_success || result < 6) {
    std::abort();
  }
  ended.detach();
}

// Leaves 3 MB mapped, of which 1 MB is resident.
EXPORTED void plant_mappings() {
  char* const grown =
      static_cast<char*>(mremap(map(kMegabyte), kMegabyte, 4 * kMegabyte, MREMAP_MAYMOVE));
  madvise(grown, 4 * kMegabyte, MADV_NOHUGEPAGE);
  munmap(grown + kMegabyte, kMegabyte);
  std::memset(grown, 1, kMegabyte);
  munmap(map(kMegabyte), kMegabyte);
}

// Threads that Mono does not know make 1,000 blocks of 48 bytes each, and this one frees all but 10
// of each.
EXPORTED void plant_on_threads(int count) {
  std::vector<std::vector<void*>> blocks(count, std::vector<void*>(1000));
  std::vector<std::thread> threads;
  for (std::vector<void*>& own : blocks) {
    threads.emplace_back([&own] {
      for (void*& block : own) block = kept(malloc(48));
    });
  }
  for (std::thread& thread : threads) thread.join();
  for (std::vector<void*>& own : blocks) {
    for (size_t index = 10; index < own.size(); ++index) free(own[index]);
  }
}

// Frees all but each hundredth of so many blocks of 64 bytes.
EXPORTED void plant_many(int count) {
  for (int index = 0; index < count; ++index) {
    void* const block = kept(malloc(64));
    if (index % 100 != 0) free(block);
  }
}

// Returns 0 if what the hooks could disturb is as it should be, and otherwise which was not.
EXPORTED int check_behaviour() {
  errno = EDOM;
  void* const block = kept(malloc(3));
  if (errno != EDOM) return 1;
  volatile size_t too_much = SIZE_MAX / 2;
  if (kept(realloc(kept(block), too_much)) != nullptr || errno != ENOMEM) return 2;

  pthread_t thread{};
  void* result = nullptr;
  if (pthread_create(
          &thread, nullptr, [](void* value) -> void* { pthread_exit(value); }, block) != 0) {
    return 3;
  }
  if (pthread_join(thread, &result) != 0 || result != block) return 4;

  // The next after this library is libc; after the module it would be nothing.
  if (dlsym(RTLD_NEXT, "getpid") == nullptr || dlsym(RTLD_DEFAULT, "plant_stack") == nullptr) {
    return 7;
  }

  const pid_t child = fork();
  if (child == 0) {
    plant_many(10'000);
    munmap(map(kMegabyte), kMegabyte);
    _exit(5);
  }
  int status = 0;
  return waitpid(child, &status, 0) == child && WEXITSTATUS(status) == 5 ? 0 : 6;
}

// Loads a library behind Mono's back, has it allocate, and unloads it.
EXPORTED void load_and_unload(const char* name) {
  void* const library = dlopen(name, RTLD_LAZY);
  if (library == nullptr) std::abort();
  const auto parse = reinterpret_cast<void* (*)(const char*)>(dlsym(library, "xmlParseDoc"));
  reinterpret_cast<void (*)(void*)>(dlsym(library, "xmlFreeDoc"))(parse("<a><b/></a>"));
  dlclose(library);
}

// Asks each loaded library for a symbol while the loader's list is locked, as code that looks for a
// BLAS does. The wait lets the module's threads come for that lock first.
EXPORTED void look_up_while_listing() {
  dl_iterate_phdr(
      [](dl_phdr_info* object, size_t /*bytes*/, void* /*data*/) {
        if (object->dlpi_name[0] == '\0') usleep(15'000);
        if (void* const library = dlopen(object->dlpi_name, RTLD_LAZY | RTLD_NOLOAD)) {
          kept(dlsym(library, "no_such_symbol"));
          dlclose(library);
        }
        return 0;
      },
      nullptr);
}

// Whether a plugin that is opened with RTLD_DEEPBIND gets its own malloc.
EXPORTED int plugin_keeps_its_allocator() {
  void* const plugin = dlopen("own-allocator.so", RTLD_LAZY | RTLD_DEEPBIND);
  if (plugin == nullptr) std::abort();
  const bool has_kept = reinterpret_cast<bool (*)()>(dlsym(plugin, "gets_own_block"))();
  dlclose(plugin);
  return has_kept ? 1 : 0;
}

// Whether RTLD_NEXT finds a second copy of this library, as it does only from the executable's.
EXPORTED int finds_next_copy() { return dlsym(RTLD_NEXT, "finds_next_copy") != nullptr ? 1 : 0; }
