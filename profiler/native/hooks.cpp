#include "profiler/native/hooks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <cstring>
#include <memory>
#include <new>
#include <optional>

#include "libheapbuddy/base/error.h"
#include "profiler/native/originals.h"

namespace heapbuddy {
namespace {

using originals::call;
using originals::hook;
using originals::Name;
using originals::original;

ResourceRecorder* recorder = nullptr;
AddressRange allocator_code;
pthread_key_t thread_end_key{};

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Each replacement returns its result after recording, which rules out a tail call.
template <Name kName, class... Rest>
void* on_allocate(size_t bytes, Rest... rest) {
  void* const block = call<kName, void*>(bytes, rest...);
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

template <Name kName>
void* on_allocate_aligned(size_t alignment, size_t bytes) {
  void* const block = call<kName, void*>(alignment, bytes);
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

void* on_calloc(size_t count, size_t bytes) {
  void* const block = call<"calloc", void*>(count, bytes);
  recorder->add_block(block, count * bytes, HookFrame::current(), true);
  return block;
}

template <Name kName, class... Rest>
char* on_strdup(const char* text, Rest... rest) {
  char* const copy = call<kName, char*>(text, rest...);
  if (copy != nullptr) recorder->add_block(copy, std::strlen(copy) + 1, HookFrame::current());
  return copy;
}

int on_posix_memalign(void** block, size_t alignment, size_t bytes) {
  const int error = call<"posix_memalign", int>(block, alignment, bytes);
  if (error == 0) recorder->add_block(*block, bytes, HookFrame::current());
  return error;
}

// A block leaves the table before it is freed, as another thread may get its address at once.
template <Name kName, class... Rest>
void on_free(void* block, Rest... rest) {
  recorder->remove(address_of(block));
  call<kName, void>(block, rest...);
}

// `resize` returns the new block. If it fails, the earlier one stays, unless no bytes were wanted.
template <class Resize>
void* record_resizing(void* earlier, size_t bytes, HookFrame frame, Resize resize) {
  const uintptr_t key = address_of(earlier);
  const std::optional<Block> taken = recorder->take(key);
  void* const block = resize();
  if (taken && block == nullptr && bytes != 0) {
    recorder->put_back(key, *taken);
  } else if (taken) {
    recorder->release(*taken);
  }
  recorder->add_block(block, bytes, frame);
  return block;
}

// Rules out a tail call in the function that it is inlined into.
[[gnu::always_inline]] inline void* after_recording(void* block) {
  asm volatile("");
  return block;
}

template <Name kName, class... Rest>
void* on_realloc(void* earlier, size_t bytes, Rest... rest) {
  return after_recording(record_resizing(earlier, bytes, HookFrame::current(), [&] {
    return call<kName, void*>(earlier, bytes, rest...);
  }));
}

void* on_reallocarray(void* earlier, size_t count, size_t each) {
  size_t bytes = 0;
  if (__builtin_mul_overflow(count, each, &bytes)) bytes = SIZE_MAX;
  return after_recording(record_resizing(earlier, bytes, HookFrame::current(), [&] {
    return call<"reallocarray", void*>(earlier, count, each);
  }));
}

// It frees the earlier block even if it fails.
void* on_reallocf(void* earlier, size_t bytes) {
  recorder->remove(address_of(earlier));
  void* const block = call<"reallocf", void*>(earlier, bytes);
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

// Mono's mappings are the managed heap and compiled code, and an allocator's are counted as blocks.
// Neither gets a site.
MappingEvent mapping_by_caller(void* start, size_t bytes, bool is_code, HookFrame frame) {
  MappingEvent event = {address_of(start), bytes, MappingOwner::kLibrary};
  if (recorder->runtime().profiler_code.contains(frame.return_address())) {
    event.owner = MappingOwner::kProfiler;
  } else if (recorder->runtime().code.contains(frame.return_address())) {
    event.owner = is_code ? MappingOwner::kCode : MappingOwner::kCollector;
  } else if (allocator_code.contains(frame.return_address())) {
    event.owner = MappingOwner::kMalloc;
  } else {
    event.site = recorder->site_of(Resource::kMapping, frame);
  }
  return event;
}

template <Name kName>
void* on_mmap(void* wanted, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
  void* const start = call<kName, void*>(wanted, bytes, protection, flags, descriptor, offset);
  if (start == MAP_FAILED) return start;
  const bool is_anonymous = (flags & MAP_ANONYMOUS) != 0;
  recorder->mappings.push(
      is_anonymous
          ? mapping_by_caller(start, bytes, (protection & PROT_EXEC) != 0, HookFrame::current())
          : MappingEvent{address_of(start), bytes});
  return start;
}

void push_unmapping(void* start, size_t bytes, uint32_t ticket) {
  // The kernel refuses an address within a page.
  if (address_of(start) % getpagesize() != 0) return;
  recorder->mappings.push({address_of(start), bytes, MappingOwner::kNone, 0,
                           ResourceRecorder::finalizer_type(), ticket});
}

int on_munmap(void* start, size_t bytes) {
  push_unmapping(start, bytes, 0);
  return call<"munmap", int>(start, bytes);
}

void* on_mremap(void* earlier, size_t earlier_bytes, size_t bytes, int flags, ...) {
  static std::atomic<uint32_t> tickets{0};
  va_list rest;
  va_start(rest, flags);
  void* const wanted = (flags & ~MREMAP_MAYMOVE) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  const uint32_t ticket = ++tickets << 1 | 1;
  push_unmapping(earlier, earlier_bytes, ticket);
  void* const start = reinterpret_cast<decltype(&mremap)>(original<"mremap">)(
      earlier, earlier_bytes, bytes, flags, wanted);
  if (address_of(earlier) % getpagesize() != 0) return start;
  MappingEvent event = start != MAP_FAILED
                           ? mapping_by_caller(start, bytes, false, HookFrame::current())
                           : mapping_by_caller(earlier, earlier_bytes, false, HookFrame::current());
  event.ticket = ticket;
  recorder->mappings.push(event);
  return start;
}

struct ThreadStart {
  void (*routine)();  // of the type that run_thread() is told
  void* argument;
  bool has_given_stack;  // which is in a mapping of the program's own
  SiteId site = 0;
  AddressRange stack = {};
};

// A thread that has ended keeps its stack until it is joined or detached. Meanwhile it is in the
// table of blocks, under an odd address in that stack.
uint64_t key_of(pthread_t thread) { return thread | 1; }

bool is_detached() {
  int state = PTHREAD_CREATE_DETACHED;
  pthread_attr_t attributes;
  if (pthread_getattr_np(pthread_self(), &attributes) == 0) {
    pthread_attr_getdetachstate(&attributes, &state);
    pthread_attr_destroy(&attributes);
  }
  return state == PTHREAD_CREATE_DETACHED;
}

// A key's destructor runs however the thread ends. The thread enters the table before it looks at
// its state, so either it or a thread that detaches it meanwhile takes it out again.
void on_thread_end(void* value) {
  const std::unique_ptr<ThreadStart> start(static_cast<ThreadStart*>(value));
  if (!recorder->is_recording()) return;
  recorder->mappings.push({start->stack.start, start->stack.end - start->stack.start});
  recorder->put_back(key_of(pthread_self()), {start->site, 1, 0});
  if (is_detached()) recorder->remove(key_of(pthread_self()));
}

// Stands in for the functions that join or detach. All of them return 0 if they have.
template <Name kName, class... Rest>
int on_join(pthread_t thread, Rest... rest) {
  const int error = call<kName, int>(thread, rest...);
  if (error == 0) recorder->remove(key_of(thread));
  return error;
}

// pthread_exit() unwinds through this frame, so it has nothing to destroy.
template <class Result>
Result run_thread(void* value) {
  auto* const start = static_cast<ThreadStart*>(value);
  const AddressRange stack = ResourceRecorder::learn_stack_bounds();
  if (!start->has_given_stack) start->stack = stack;
  // An earlier thread with this id is still in the table if no hook saw it being joined.
  recorder->remove(key_of(pthread_self()));
  recorder->sites->count_acquired(start->site, 1, 0, false);
  recorder->mappings.push(
      {start->stack.start, start->stack.end - start->stack.start, MappingOwner::kStack});
  pthread_setspecific(thread_end_key, start);
  return reinterpret_cast<Result (*)(void*)>(start->routine)(start->argument);
}

// Without one, glibc reports a stack that ends at address 0.
bool gives_stack(const pthread_attr_t* attributes) {
  void* lowest = nullptr;
  size_t bytes = 0;
  return attributes != nullptr && pthread_attr_getstack(attributes, &lowest, &bytes) == 0 &&
         address_of(lowest) + bytes != 0 && lowest != nullptr;
}

// `create(routine, argument)` returns 0 if it has started the thread.
template <class Result, class Create>
[[gnu::always_inline]] inline int record_thread(Result (*routine)(void*), void* argument,
                                                bool has_given_stack, Create create) {
  // SGen starts its workers while the world is stopped.
  ThreadStart* const start =
      recorder->is_recording() && !recorder->runtime().is_inside_pause()
          ? new (std::nothrow)
                ThreadStart{reinterpret_cast<void (*)()>(routine), argument, has_given_stack}
          : nullptr;
  if (start == nullptr) return create(routine, argument);
  start->site = recorder->site_of(Resource::kThread, HookFrame::current());
  const int error = create(run_thread<Result>, start);
  if (error != 0) delete start;
  return error;
}

int on_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                      void* argument) {
  return record_thread(routine, argument, gives_stack(attributes), [&](auto* run, void* value) {
    return call<"pthread_create", int>(thread, attributes, run, value);
  });
}

int on_thrd_create(pthread_t* thread, int (*routine)(void*), void* argument) {
  return record_thread(routine, argument, false, [&](auto* run, void* value) {
    return call<"thrd_create", int>(thread, run, value);
  });
}

using enum Hook::Group;

// In these, `Rest` are the parameters that a hook only passes on.
template <Name kName, class... Rest>
Hook allocating(Hook::Group group = kExtension) {
  return hook<kName>(group, &on_allocate<kName, Rest...>);
}

template <Name kName, class... Rest>
Hook freeing(Hook::Group group = kExtension) {
  return hook<kName>(group, &on_free<kName, Rest...>);
}

template <Name kName, class... Rest>
Hook joining() {
  return hook<kName>(kThread, &on_join<kName, Rest...>);
}

}  // namespace

std::vector<Hook> prepare_hooks(ResourceRecorder& given, AddressRange given_code) {
  recorder = &given;
  allocator_code = given_code;
  if (const int error = pthread_key_create(&thread_end_key, on_thread_end)) {
    throw SystemError("cannot watch for threads that end", error);
  }
  return {
      allocating<"malloc">(kMalloc), allocating<"valloc">(kMalloc), allocating<"pvalloc">(kMalloc),
      hook<"memalign">(kMalloc, &on_allocate_aligned<"memalign">),
      hook<"aligned_alloc">(kMalloc, &on_allocate_aligned<"aligned_alloc">),
      hook<"calloc">(kMalloc, on_calloc), hook<"posix_memalign">(kMalloc, on_posix_memalign),
      hook<"realloc">(kMalloc, &on_realloc<"realloc">), freeing<"free">(kMalloc),

      // operator new and delete, with their arrays, sizes, alignments and std::nothrow
      allocating<"_Znwm">(), allocating<"_ZnwmRKSt9nothrow_t", void*>(),
      allocating<"_ZnwmSt11align_val_t", size_t>(),
      allocating<"_ZnwmSt11align_val_tRKSt9nothrow_t", size_t, void*>(), allocating<"_Znam">(),
      allocating<"_ZnamRKSt9nothrow_t", void*>(), allocating<"_ZnamSt11align_val_t", size_t>(),
      allocating<"_ZnamSt11align_val_tRKSt9nothrow_t", size_t, void*>(), freeing<"_ZdlPv">(),
      freeing<"_ZdlPvm", size_t>(), freeing<"_ZdlPvRKSt9nothrow_t", void*>(),
      freeing<"_ZdlPvSt11align_val_t", size_t>(),
      freeing<"_ZdlPvmSt11align_val_t", size_t, size_t>(),
      freeing<"_ZdlPvSt11align_val_tRKSt9nothrow_t", size_t, void*>(), freeing<"_ZdaPv">(),
      freeing<"_ZdaPvm", size_t>(), freeing<"_ZdaPvRKSt9nothrow_t", void*>(),
      freeing<"_ZdaPvSt11align_val_t", size_t>(),
      freeing<"_ZdaPvmSt11align_val_t", size_t, size_t>(),
      freeing<"_ZdaPvSt11align_val_tRKSt9nothrow_t", size_t, void*>(),

      // What libc builds on malloc, and another allocator may serve directly
      hook<"reallocarray">(kExtension, on_reallocarray), hook<"reallocf">(kExtension, on_reallocf),
      hook<"strdup">(kExtension, &on_strdup<"strdup">),
      hook<"strndup">(kExtension, &on_strdup<"strndup", size_t>), freeing<"cfree">(),
      freeing<"free_sized", size_t>(), freeing<"free_aligned_sized", size_t, size_t>(),

      // The own names of jemalloc, mimalloc and tcmalloc, which take malloc's blocks too
      allocating<"mallocx", int>(), hook<"rallocx">(kExtension, &on_realloc<"rallocx", int>),
      freeing<"dallocx", int>(), freeing<"sdallocx", size_t, int>(),
      hook<"mi_realloc">(kExtension, &on_realloc<"mi_realloc">), freeing<"mi_free">(),
      hook<"tc_realloc">(kExtension, &on_realloc<"tc_realloc">), freeing<"tc_free">(),

      hook<"mmap">(kMapping, &on_mmap<"mmap">), hook<"mmap64">(kMapping, &on_mmap<"mmap64">),
      hook<"munmap">(kMapping, on_munmap), hook<"mremap">(kMapping, on_mremap),

      hook<"pthread_create">(kThread, on_pthread_create), joining<"pthread_join", void**>(),
      joining<"pthread_tryjoin_np", void**>(),
      joining<"pthread_timedjoin_np", void**, const timespec*>(),
      joining<"pthread_clockjoin_np", void**, clockid_t, const timespec*>(),
      joining<"pthread_detach">(), hook<"thrd_create">(kThread, on_thrd_create),
      joining<"thrd_join", int*>(), joining<"thrd_detach">()};
}

}  // namespace heapbuddy
