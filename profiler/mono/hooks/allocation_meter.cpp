#include "profiler/mono/hooks/allocation_meter.h"

#include <ucontext.h>

#include <bit>
#include <memory>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "profiler/support/memory_probe.h"

namespace heapbuddy {
namespace {

// Where a string came from, by the innermost method.
enum class StringSource : uint8_t { kProgram, kIntern, kLiteral };

MonoMethod* innermost_method(const ThreadStack& stack) {
  if (const void* method = stack.interpreter_calls.innermost_method()) {
    return static_cast<MonoMethod*>(const_cast<void*>(method));
  }
  MonoMethod* innermost = nullptr;
  ucontext_t here;
  getcontext(&here);
  mono.stack_walk_async_safe(
      [](MonoMethod* method, MonoDomain*, void*, int, void* found) -> mono_bool {
        return (*static_cast<MonoMethod**>(found) = method) != nullptr;
      },
      &here, static_cast<void*>(&innermost));
  return innermost;
}

// Running code enters the runtime through a wrapper. Without one, Mono is compiling or loading the
// method that was about to be called, and makes its literals.
StringSource source_of_strings_in(MonoMethod* method) {
  if (method == nullptr) return StringSource::kProgram;
  const std::unique_ptr<char, void (*)(void*)> owned(mono.method_full_name(method, false),
                                                     mono.free);
  const std::string_view name = owned ? owned.get() : "";
  if (name.ends_with(":InternalIntern")) return StringSource::kIntern;
  return name.starts_with("(wrapper managed-to-native)") || name.starts_with("(wrapper alloc)")
             ? StringSource::kProgram
             : StringSource::kLiteral;
}

}  // namespace

class AllocationMeter::EveryAllocation {
 public:
  EveryAllocation() { add(1); }
  EveryAllocation(const EveryAllocation&) = delete;
  EveryAllocation& operator=(const EveryAllocation&) = delete;
  ~EveryAllocation() { add(-1); }

 private:
  static void add(int change) {
    const std::lock_guard locked(running_->lock_);
    running_->listeners_ += change;
    mono.profiler_set_gc_allocation_callback(running_->handle_,
                                             running_->listeners_ != 0 ? on_allocation : nullptr);
  }
};

struct AllocationMeter::Measuring {
  // An interned string has no length yet when Mono announces it. It never moves.
  void size_interned_string() {
    if (interned == 0) return;
    const uint64_t length =
        MemoryProbe().read<uint32_t>(std::exchange(interned, 0) + sizeof(MonoObject)).value_or(0);
    tallies.back()[interned_context].bytes +=
        aligned_size(kStringShape.fixed_bytes + length * sizeof(char16_t));
  }

  EveryAllocation listening;
  std::vector<Tally> tallies;  // the innermost last
  std::unordered_map<MonoMethod*, StringSource> string_sources;
  TypeId reflection_type = 0;
  uintptr_t interned = 0;
  ContextId interned_context = 0;
};

// Mono's list of handles cannot safely grow once threads allocate.
void AllocationMeter::start(StackTaker& stacks) {
  running_ = this;
  stacks_ = &stacks;
  handle_ = mono.profiler_create(nullptr);
}

void AllocationMeter::begin() {
  if (measuring_ == nullptr) {
    const TypeId reflection_type = contexts_.type_named("System.RuntimeType");
    measuring_ = new Measuring;
    measuring_->reflection_type = reflection_type;
  }
  measuring_->size_interned_string();
  measuring_->tallies.emplace_back();
}

AllocationMeter::Tally AllocationMeter::end() {
  if (measuring_ == nullptr || measuring_->tallies.empty()) throw Error("recording has stopped");
  measuring_->size_interned_string();
  std::vector<Tally>& tallies = measuring_->tallies;
  Tally tally = std::move(tallies.back());
  tallies.pop_back();
  if (tallies.empty()) {
    delete std::exchange(measuring_, nullptr);
  } else {
    for (const auto& [context, amount] : tally) tallies.back()[context] += amount;
  }
  return tally;
}

void AllocationMeter::add_mute(int change) { mutes_ += change; }

// The stack walk starts at this frame, as in AllocationHook.
void AllocationMeter::on_allocation(MonoProfiler* /*profiler*/, MonoObject* object) noexcept {
  if (measuring_ == nullptr || mutes_ != 0 || !running_->health_.is_recording()) return;
  const HookFrame frame = HookFrame::current();
  running_->health_.guard([&] { running_->count(*measuring_, object, frame); });
}

// Literals and Type objects are made once, at first use. Counting them would make a measurement
// depend on what ran before it.
void AllocationMeter::count(Measuring& measuring, MonoObject* object, HookFrame frame) {
  ThreadStack& stack = threads_.current().stack;
  if (stack.is_being_taken) return;
  measuring.size_interned_string();
  const TypeShape type = metadata_.type_of(object);
  if (type.id == measuring.reflection_type) return;
  StringSource source = StringSource::kProgram;
  if (type.kind == TypeShape::Kind::kString) {
    const auto [entry, is_new] = measuring.string_sources.try_emplace(innermost_method(stack));
    if (is_new) entry->second = source_of_strings_in(entry->first);
    source = entry->second;
  }
  if (source == StringSource::kLiteral) return;

  const auto vtable = reinterpret_cast<uintptr_t>(object->vtable);
  const AllocationSite* const known = StackTaker::recognize(stack, frame, vtable);
  const ContextId context =
      known != nullptr
          ? known->context
          : stacks_->context_of(stack, frame, {vtable, type.id, std::bit_cast<uint64_t>(type)});
  const bool is_interned = source == StringSource::kIntern;
  measuring.tallies.back()[context] += {1, is_interned ? 0 : type.size_of(object)};
  if (!is_interned) return;
  measuring.interned = reinterpret_cast<uintptr_t>(object);
  measuring.interned_context = context;
}

}  // namespace heapbuddy
