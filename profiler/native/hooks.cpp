#include "profiler/native/hooks.h"

#include <pthread.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <cstdarg>
#include <new>
#include <optional>

#include "libheapbuddy/base/error.h"
#include "profiler/native/loaded_objects.h"

namespace heapbuddy {
namespace {

ResourceRecorder* recorder = nullptr;
AddressRange allocator_code;
pthread_key_t thread_end_key{};

// The function that a replacement stands in for.
template <auto kReplacement>
decltype(kReplacement) original = nullptr;

uintptr_t address_of(const void* pointer) { return reinterpret_cast<uintptr_t>(pointer); }

// Each replacement returns its result after recording, which rules out a tail call.
// `kWhich` tells functions of the same signature apart.
template <int kWhich, class... Rest>
void* on_allocate(size_t bytes, Rest... rest) {
  void* const block = original<on_allocate<kWhich, Rest...>>(bytes, rest...);
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

template <int kWhich>
void* on_allocate_aligned(size_t alignment, size_t bytes) {
  void* const block = original<on_allocate_aligned<kWhich>>(alignment, bytes);
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

void* on_calloc(size_t count, size_t bytes) {
  void* const block = original<on_calloc>(count, bytes);
  recorder->add_block(block, count * bytes, HookFrame::current());
  return block;
}

int on_posix_memalign(void** block, size_t alignment, size_t bytes) {
  const int error = original<on_posix_memalign>(block, alignment, bytes);
  if (error == 0) recorder->add_block(*block, bytes, HookFrame::current());
  return error;
}

// A block leaves the table before it is freed, as another thread may get its address at once.
template <int kWhich, class... Rest>
void on_free(void* block, Rest... rest) {
  recorder->remove(address_of(block));
  original<on_free<kWhich, Rest...>>(block, rest...);
}

void* on_realloc(void* earlier, size_t bytes) {
  const uintptr_t key = address_of(earlier);
  const std::optional<Block> taken = recorder->take(key);
  void* const block = original<on_realloc>(earlier, bytes);
  if (taken && block == nullptr && bytes != 0) {
    recorder->put_back(key, *taken);
  } else if (taken) {
    recorder->release(*taken);
  }
  recorder->add_block(block, bytes, HookFrame::current());
  return block;
}

// Mono's mappings are the managed heap and compiled code, and an allocator's are counted as blocks.
// Neither gets a site.
MappingEvent mapping_by_caller(void* start, size_t bytes, bool is_code, HookFrame frame) {
  MappingEvent event = {address_of(start), bytes, MappingOwner::kLibrary};
  if (recorder->runtime().profiler_code.contains(frame.return_address())) {
    event.owner = MappingOwner::kProfiler;
  } else if (allocator_code.contains(frame.return_address())) {
    event.owner = MappingOwner::kMalloc;
  } else if (recorder->runtime().code.contains(frame.return_address())) {
    event.owner = is_code ? MappingOwner::kCode : MappingOwner::kCollector;
  } else {
    event.site = recorder->site_of(Resource::kMapping, frame);
  }
  return event;
}

template <int kWhich>
void* on_mmap(void* wanted, size_t bytes, int protection, int flags, int descriptor, off_t offset) {
  void* const start =
      original<on_mmap<kWhich>>(wanted, bytes, protection, flags, descriptor, offset);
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
  return original<on_munmap>(start, bytes);
}

void* on_mremap(void* earlier, size_t earlier_bytes, size_t bytes, int flags, ...) {
  static std::atomic<uint32_t> tickets{0};
  va_list rest;
  va_start(rest, flags);
  void* const wanted = (flags & ~MREMAP_MAYMOVE) != 0 ? va_arg(rest, void*) : nullptr;
  va_end(rest);
  const uint32_t ticket = ++tickets << 1 | 1;
  push_unmapping(earlier, earlier_bytes, ticket);
  void* const start = original<on_mremap>(earlier, earlier_bytes, bytes, flags, wanted);
  if (address_of(earlier) % getpagesize() != 0) return start;
  MappingEvent event = start != MAP_FAILED
                           ? mapping_by_caller(start, bytes, false, HookFrame::current())
                           : mapping_by_caller(earlier, earlier_bytes, false, HookFrame::current());
  event.ticket = ticket;
  recorder->mappings.push(event);
  return start;
}

struct ThreadStart {
  void* (*routine)(void*);
  void* argument;
  SiteId site;
  bool has_given_stack;  // which is in a mapping of the program's own
  AddressRange stack = {};
};

// A key's destructor runs however the thread ends.
void on_thread_end(void* value) {
  auto* const start = static_cast<ThreadStart*>(value);
  recorder->sites->count_released(start->site, 1, 0, kNoType);
  recorder->mappings.push({start->stack.start, start->stack.end - start->stack.start});
  delete start;
}

// pthread_exit() unwinds through this frame, so it has nothing to destroy.
void* run_thread(void* value) {
  auto* const start = static_cast<ThreadStart*>(value);
  const AddressRange stack = ResourceRecorder::learn_stack_bounds();
  if (!start->has_given_stack) start->stack = stack;
  recorder->sites->count_acquired(start->site, 1, 0, false);
  recorder->mappings.push(
      {start->stack.start, start->stack.end - start->stack.start, MappingOwner::kStack});
  pthread_setspecific(thread_end_key, start);
  return start->routine(start->argument);
}

// Without one, glibc reports a stack that ends at address 0.
bool gives_stack(const pthread_attr_t* attributes) {
  void* lowest = nullptr;
  size_t bytes = 0;
  return attributes != nullptr && pthread_attr_getstack(attributes, &lowest, &bytes) == 0 &&
         address_of(lowest) + bytes != 0 && lowest != nullptr;
}

int on_pthread_create(pthread_t* thread, const pthread_attr_t* attributes, void* (*routine)(void*),
                      void* argument) {
  // SGen starts its workers while the world is stopped.
  ThreadStart* const start = recorder->is_recording() && !recorder->runtime().is_inside_pause()
                                 ? new (std::nothrow)
                                       ThreadStart{routine, argument, 0, gives_stack(attributes)}
                                 : nullptr;
  if (start == nullptr) return original<on_pthread_create>(thread, attributes, routine, argument);
  start->site = recorder->site_of(Resource::kThread, HookFrame::current());
  const int error = original<on_pthread_create>(thread, attributes, run_thread, start);
  if (error != 0) delete start;
  return error;
}

template <auto kReplacement>
Hook hook_for(const char* name, Hook::Group group) {
  void* const found = global_function(name);
  original<kReplacement> = reinterpret_cast<decltype(kReplacement)>(found);
  return {name, group, found, reinterpret_cast<void*>(kReplacement)};
}

}  // namespace

std::vector<Hook> prepare_hooks(ResourceRecorder& given, AddressRange given_code) {
  using enum Hook::Group;
  recorder = &given;
  allocator_code = given_code;
  if (const int error = pthread_key_create(&thread_end_key, on_thread_end)) {
    throw SystemError("cannot watch for threads that end", error);
  }
  return {hook_for<on_allocate<0>>("malloc", kMalloc),
          hook_for<on_allocate<1>>("valloc", kMalloc),
          hook_for<on_allocate<2>>("pvalloc", kMalloc),
          hook_for<on_allocate_aligned<0>>("memalign", kMalloc),
          hook_for<on_allocate_aligned<1>>("aligned_alloc", kMalloc),
          hook_for<on_calloc>("calloc", kMalloc),
          hook_for<on_posix_memalign>("posix_memalign", kMalloc),
          hook_for<on_realloc>("realloc", kMalloc),
          hook_for<on_free<0>>("free", kMalloc),
          hook_for<on_allocate<3>>("_Znwm", kExtension),
          hook_for<on_allocate<4>>("_Znam", kExtension),
          hook_for<on_allocate<5, void*>>("_ZnwmRKSt9nothrow_t", kExtension),
          hook_for<on_allocate<6, void*>>("_ZnamRKSt9nothrow_t", kExtension),
          hook_for<on_free<5, void*>>("_ZdlPvRKSt9nothrow_t", kExtension),
          hook_for<on_free<6, void*>>("_ZdaPvRKSt9nothrow_t", kExtension),
          hook_for<on_free<7, int>>("dallocx", kExtension),
          hook_for<on_free<8, size_t, int>>("sdallocx", kExtension),
          hook_for<on_free<1>>("_ZdlPv", kExtension),
          hook_for<on_free<2>>("_ZdaPv", kExtension),
          hook_for<on_free<3, size_t>>("_ZdlPvm", kExtension),
          hook_for<on_free<4, size_t>>("_ZdaPvm", kExtension),
          hook_for<on_mmap<0>>("mmap", kMapping),
          hook_for<on_mmap<1>>("mmap64", kMapping),
          hook_for<on_munmap>("munmap", kMapping),
          hook_for<on_mremap>("mremap", kMapping),
          hook_for<on_pthread_create>("pthread_create", kThread)};
}

}  // namespace heapbuddy
