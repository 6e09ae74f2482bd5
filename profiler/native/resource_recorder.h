#pragma once

#include <atomic>
#include <cstdint>
#include <cstring>
#include <optional>

#include "profiler/native/block_table.h"
#include "profiler/native/descriptor_table.h"
#include "profiler/native/mapping_queue.h"
#include "profiler/native/runtime_code.h"
#include "profiler/native/site_table.h"
#include "profiler/stacks/raw_unwinder.h"
#include "profiler/support/address_range.h"

namespace heapbuddy {

// Counts resources as they are acquired and released. Its callers are inside malloc or an event of
// Mono's, on any thread, and perhaps in a pause. So it never calls Mono or malloc, never waits for
// long, and leaves errno alone. There is one in a process, and it is never destroyed.
class ResourceRecorder {
 public:
  // What it must know of the runtime. The functions only read a thread's own variables.
  struct Runtime {
    RuntimeCode code;
    AddressRange libc_code;
    AddressRange profiler_code;
    void* (*current_domain)();
    bool (*is_inside_pause)();
  };

  // `is_frugal` is for a run that is sampled by time, which affords far fewer stack walks.
  ResourceRecorder(RawUnwinder::RuleReader read_rule, const Runtime& runtime, bool is_frugal);

  Semaphore monitor_wakes;
  MappingQueue mappings{monitor_wakes};
  // These are made after the queue, which is told of their memory.
  std::optional<RawUnwinder> unwinder;
  std::optional<SiteTable> sites;
  std::optional<BlockTable> blocks;
  std::optional<DescriptorTable> descriptors;

  void create_tables();
  const Runtime& runtime() const { return runtime_; }

  bool is_recording() const { return is_recording_.load(std::memory_order_acquire); }
  void set_recording(bool is_on) { is_recording_ = is_on; }
  bool is_frugal() const { return is_frugal_; }
  bool has_run_out() const { return has_run_out_; }

  // In all of these the stack starts at the caller of `frame`.
  void add_block(const void* address, uint64_t bytes, HookFrame frame, bool is_zeroed = false);
  // For the other resources. `key` is odd or an address, so that it is no block's.
  void add(uint64_t key, Resource resource, TypeId target_type, uint64_t bytes, HookFrame frame);
  SiteId site_of(Resource resource, HookFrame frame);

  // These two pass over a negative number, and may run in a signal's handler or a child of vfork().
  void add_descriptor(int number, HookFrame frame);
  void remove_descriptor(int number);

  // A realloc that may fail takes its block out first, and then releases it or puts it back.
  std::optional<Block> take(uint64_t key) {
    return may_hold(key) ? blocks->remove(key) : std::nullopt;
  }
  void put_back(uint64_t key, Block block);
  void release(Block block) {
    sites->count_released(block.site, block.count, uint64_t{block.count} * block.bytes,
                          finalizer_type());
  }
  void remove(uint64_t key) {
    if (!may_hold(key)) return;
    if (const std::optional<Block> block = blocks->remove(key)) release(*block);
  }

  // About the calling thread. Without its stack's bounds, a stack is only the hook's caller.
  // Finding them calls malloc, so it is not for a hook.
  static AddressRange learn_stack_bounds();
  static void set_finalizer_type(TypeId type);
  static TypeId finalizer_type();

 private:
  bool may_hold(uint64_t key) const { return is_recording() && key != 0 && blocks->may_hold(key); }
  template <class Work>
  void unless_nested(const Work& work);
  bool is_for_runtime(HookFrame frame);
  uint64_t count_for(uint64_t bytes, bool is_for_runtime);
  SiteId find_site(Resource resource, TypeId target_type, HookFrame frame);
  void record(uint64_t key, SiteId site, uint64_t count, uint64_t bytes);

  const RawUnwinder::RuleReader read_rule_;
  const Runtime runtime_;
  const bool is_frugal_;
  const uint64_t pid_;
  std::atomic<bool> is_recording_{false};
  std::atomic<bool> has_run_out_{false};
};

}  // namespace heapbuddy
