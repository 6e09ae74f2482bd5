#include "profiler/mono/hooks/allocation_hook.h"

#include <algorithm>
#include <bit>

#include "profiler/mono/api_loader.h"
#include "profiler/support/address_range.h"

namespace heapbuddy {
namespace {

constexpr uint64_t kEmptyStringBytes = aligned_size(kStringShape.fixed_bytes);

bool is_unsized_string(TypeShape type, uint64_t size, MonoObject* object) {
  return size == kEmptyStringBytes && type.kind == TypeShape::Kind::kString &&
         mono.string_length(reinterpret_cast<MonoString*>(object)) == 0;
}

// For a frame on the thread's own stack.
void note_depth(ThreadState& thread, HookFrame frame) {
  thread.stack_bytes.set(thread.stack.unwinder.stack_end() -
                         reinterpret_cast<uintptr_t>(frame.pointer()));
}

bool has_room_to_collect(const ThreadState& thread, HookFrame frame) {
  constexpr uintptr_t kCollectorStackBytes = 96 << 10;
  const Unwinder& bounds = thread.stack.unwinder;
  const auto depth = reinterpret_cast<uintptr_t>(frame.pointer());
  return depth > bounds.stack_lowest() + kCollectorStackBytes && depth < bounds.stack_end();
}

void add_timing(ThreadState& thread, uint64_t start_ns) {
  // The second reading of the clock measures what a reading costs.
  const uint64_t end_ns = monotonic_ns();
  const uint64_t clock_ns = monotonic_ns() - end_ns;
  thread.timed_hook_ns.add(end_ns - start_ns - std::min(clock_ns, end_ns - start_ns));
  thread.timed_hooks.add();
  thread.calls_until_timing = kCallsPerTiming;
}

}  // namespace

AllocationHook::AllocationHook(const Settings& settings, const RunClock& clock, Health& health,
                               Metadata& metadata, ThreadStates& threads,
                               const Collector& collector)
    : settings_(settings),
      clock_(clock),
      health_(health),
      metadata_(metadata),
      threads_(threads),
      collector_(collector) {}

void AllocationHook::start(StackTaker& stacks, LogQueue& log_queue) {
  installed_ = this;
  stacks_ = &stacks;
  stack_end_.watch(settings_.traced & kTraceAllocations ? callback<true>() : callback<false>(),
                   health_, log_queue);
  stack_end_.switch_callback(true);
  if (!settings_.sampling.is_by_time()) return;
  windows_.start(settings_.sampling.time_share(),
                 [this](bool is_on) { stack_end_.switch_callback(is_on); });
}

// Each mode has its own instance of the hook, and pays nothing for the others.
template <bool kIsTraced>
MonoProfilerGCAllocationCallback AllocationHook::callback() const {
  return settings_.sampling.is_by_time() ? on_allocation<Mode::kByTime, kIsTraced>
         : settings_.sampling            ? on_allocation<Mode::kByBytes, kIsTraced>
                                         : on_allocation<Mode::kExact, kIsTraced>;
}

template <AllocationHook::Mode kMode, bool kIsTraced>
void AllocationHook::on_allocation(MonoProfiler* /*profiler*/, MonoObject* object) noexcept {
  AllocationHook& hook = *installed_;
  if (!hook.health_.is_recording()) [[unlikely]] {
    return;
  }
  // The stack walk starts at this frame. The guard's try block keeps the compiler from replacing it
  // with a tail call.
  const HookFrame frame = HookFrame::current();
  hook.health_.guard([&]() __attribute__((always_inline)) {
    ThreadState& thread = hook.threads_.current();
    if (hook.stack_end_.steps_aside(frame, thread.stack.unwinder)) return;
    const bool is_timed = --thread.calls_until_timing == 0;
    const uint64_t start_ns = is_timed ? monotonic_ns() : 0;
    hook.record<kMode, kIsTraced>(thread, object, frame);
    if (is_timed) [[unlikely]] {
      add_timing(thread, start_ns);
    }
    if (Collector::is_minor_wanted() && has_room_to_collect(thread, frame)) [[unlikely]] {
      Collector::make_wanted_minor();
    }
  });
}

[[gnu::always_inline]] inline uint32_t AllocationHook::weigh_by_bytes(ThreadState& thread,
                                                                      MonoObject* object) {
  const TypeShape type = metadata_.type_of(object);
  const uint64_t size = type.size_of(object);
  if (is_unsized_string(type, size, object)) return 1;
  if (!thread.sampler.passes_over(size)) [[unlikely]] {
    return thread.sampler.take(size);
  }
  thread.unsampled_objects.add();
  thread.unsampled_bytes.add(size);
  return 0;
}

[[gnu::always_inline]] inline uint32_t AllocationHook::weigh_by_time(ThreadState& thread,
                                                                     MonoObject* object) {
  if (!thread.listener.is_in(windows_.end_ns())) [[unlikely]] {
    enter_window(thread);
  }
  if (!thread.listener.hears(monotonic_ns)) return 0;
  const TypeShape type = metadata_.type_of(object);
  return thread.listener.weigh(thread.sampler, type.id, type.size_of(object));
}

void AllocationHook::enter_window(ThreadState& thread) {
  thread.listener.enter({windows_.end_ns(), windows_.weight()}, monotonic_ns(),
                        collector_.own_allocated_bytes());
}

template <AllocationHook::Mode kMode, bool kIsTraced>
[[gnu::always_inline]] inline void AllocationHook::record(ThreadState& thread, MonoObject* object,
                                                          HookFrame frame) {
  const uint32_t weight = kMode == Mode::kByBytes  ? weigh_by_bytes(thread, object)
                          : kMode == Mode::kByTime ? weigh_by_time(thread, object)
                                                   : 1;
  if (weight == 0) return;

  const auto vtable = reinterpret_cast<uintptr_t>(object->vtable);
  const AllocationSite* const known = StackTaker::recognize(thread.stack, frame, vtable);
  if (known != nullptr) [[likely]] {
    note_depth(thread, frame);
  }
  const uint64_t start_ns = kMode == Mode::kByTime && known == nullptr ? monotonic_ns() : 0;
  const auto [shape, context] = known != nullptr ? *known : find_site(thread, object, frame);
  if (start_ns != 0) thread.listener.add_lost_ns(monotonic_ns() - start_ns);
  const auto type = std::bit_cast<TypeShape>(shape);
  const uint64_t size = type.size_of(object);
  const bool is_unsized = is_unsized_string(type, size, object);
  const auto address = reinterpret_cast<uintptr_t>(object);
  if (kIsTraced) thread.allocations.push_long({.bytes = clock_.now_us()});
  if (weight != 1 || is_unsized) {
    thread.allocations.push_long({address, size, context, weight, is_unsized});
  } else {
    thread.allocations.push(address, size, context);
  }
  // This keeps the object's address on the stack or in a register, which pins the object until it
  // is queued.
  asm volatile("" : : "r"(object) : "memory");
}

AllocationSite AllocationHook::find_site(ThreadState& thread, MonoObject* object, HookFrame frame) {
  const Unwinder& bounds = thread.stack.unwinder;
  if (AddressRange{bounds.stack_lowest(), bounds.stack_end()}.contains(
          reinterpret_cast<uintptr_t>(frame.pointer()))) {
    note_depth(thread, frame);
  }
  const TypeShape type = metadata_.type_of(object);
  const auto shape = std::bit_cast<uint64_t>(type);
  return {shape,
          stacks_->context_of(thread.stack, frame,
                              {reinterpret_cast<uintptr_t>(object->vtable), type.id, shape})};
}

}  // namespace heapbuddy
