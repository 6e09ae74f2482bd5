#include "profiler/native/resource_recorder.h"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <new>
#include <utility>

#include "profiler/support/own_process.h"

namespace heapbuddy {
namespace {

// Mono's frames between a block and the managed code that asked for it. Of Marshal's methods,
// those that convert a string to UTF-8 have the most.
constexpr size_t kMaxFramesOfRequest = 5;

// Mono makes hundreds of thousands of small blocks while it compiles, so those are sampled. The
// rest are exact, until a thread makes them so fast, or so many are live, that this would cost too
// much.
struct Budget {
  uint64_t runtime_sample_bytes;
  uint64_t busy_sample_bytes;
  int64_t exact_burst;
  uint64_t ns_per_exact_block;
};
constexpr Budget kUsualBudget = {64 << 10, 8 << 10, 500'000, 10'000};
constexpr Budget kFrugalBudget = {256 << 10, 64 << 10, 5000, 500'000};
constexpr size_t kMaxExactNodes = 500'000;
constexpr uint32_t kBlocksPerRefill = 256;
// A sampled handle counts as a block of this size.
constexpr uint64_t kHandleBytes = 1 << 10;

// A walk and its result need this much of the stack.
constexpr uintptr_t kStackMargin = 16 << 10;

struct ThreadState {
  AddressRange stack;
  uint64_t random = 0;
  int64_t exact_debt = 0;
  uint64_t refilled_ns = 0;
  uint32_t blocks = 0;
  TypeId finalizer_type = kNoType;
  bool is_in_hook = false;
};

// The default TLS model may call malloc at a thread's first use.
[[gnu::tls_model("initial-exec")]] constinit thread_local ThreadState this_thread;

uint64_t next_random() {
  uint64_t bits =
      (this_thread.random += 0x9e3779b97f4a7c15) ^ reinterpret_cast<uintptr_t>(&this_thread);
  bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
  bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
  return bits ^ bits >> 31;
}

bool take_exact_credit(const Budget& budget) {
  if (this_thread.blocks++ % kBlocksPerRefill == 0) {
    const uint64_t now_ns = monotonic_ns();
    const auto earned =
        static_cast<int64_t>((now_ns - this_thread.refilled_ns) / budget.ns_per_exact_block);
    if (earned > 0) this_thread.refilled_ns = now_ns;
    this_thread.exact_debt = std::max<int64_t>(0, this_thread.exact_debt - earned);
  }
  if (this_thread.exact_debt >= budget.exact_burst) return false;
  ++this_thread.exact_debt;
  return true;
}

AddressRange usable_stack(HookFrame frame) {
  const AddressRange stack = this_thread.stack;
  return reinterpret_cast<uintptr_t>(frame.pointer()) > stack.start + kStackMargin ? stack
                                                                                   : AddressRange{};
}

}  // namespace

ResourceRecorder::ResourceRecorder(RawUnwinder::RuleReader read_rule, const Runtime& runtime,
                                   bool is_frugal)
    : read_rule_(read_rule), runtime_(runtime), is_frugal_(is_frugal), pid_(getpid()) {}

void ResourceRecorder::create_tables() {
  unwinder.emplace(read_rule_, runtime_.code.core());
  sites.emplace();
  blocks.emplace();
  descriptors.emplace(*sites);
}

// A hook is entered again only by a signal's handler, or by what libc does for the hook itself.
template <class Work>
void ResourceRecorder::unless_nested(const Work& work) {
  if (!is_recording() || std::exchange(this_thread.is_in_hook, true)) return;
  const int error = errno;
  try {
    work();
  } catch (const std::bad_alloc&) {
    has_run_out_ = true;
  }
  errno = error;
  this_thread.is_in_hook = false;
}

void ResourceRecorder::add_block(const void* address, uint64_t bytes, HookFrame frame,
                                 bool is_zeroed) {
  if (address == nullptr) return;
  // Most of Mono's own blocks are zeroed, and in Mono 6.8 and 6.12 none that it makes for managed
  // code is. So most blocks are passed over here, without a walk.
  const bool is_surely_runtimes = is_zeroed && runtime_.code.contains(frame.return_address());
  uint64_t count = is_surely_runtimes ? count_for(bytes, true) : 1;
  if (count == 0) return;
  unless_nested([&] {
    const bool is_runtimes = is_surely_runtimes || is_for_runtime(frame);
    if (!is_surely_runtimes) count = count_for(bytes, is_runtimes);
    if (count == 0) return;
    const auto key = reinterpret_cast<uintptr_t>(address);
    // The address is still here if a library that was not hooked yet has freed it.
    remove(key);
    record(key, find_site(is_runtimes ? Resource::kRuntimeBlock : Resource::kBlock, kNoType, frame),
           count, bytes);
  });
}

void ResourceRecorder::add(uint64_t key, Resource resource, TypeId target_type, uint64_t bytes,
                           HookFrame frame) {
  unless_nested([&] {
    remove(key);
    // Loading and compiling cost far more than recording, so those are never sampled.
    const bool is_code = resource == Resource::kAssembly || resource == Resource::kDynamicMethod ||
                         resource == Resource::kDomain || resource == Resource::kCallback;
    if (const uint64_t count = is_code ? 1 : count_for(kHandleBytes, false)) {
      record(key, find_site(resource, target_type, frame), count, bytes);
    }
  });
}

SiteId ResourceRecorder::site_of(Resource resource, HookFrame frame) {
  auto site = static_cast<SiteId>(resource);
  unless_nested([&] { site = find_site(resource, kNoType, frame); });
  return site;
}

// A child of vfork() shares the tables but not the descriptors, and only its id gives it away.
void ResourceRecorder::add_descriptor(int number, HookFrame frame) {
  if (number < 0 || !is_recording() || is_forked_from(pid_)) return;
  // The stack of a signal's handler or of a coroutine may have no room for finding a site.
  const bool has_room = this_thread.stack.end == 0 ||
                        usable_stack(frame).contains(reinterpret_cast<uintptr_t>(frame.pointer()));
  descriptors->add(number, has_room ? site_of(Resource::kDescriptor, frame)
                                    : static_cast<SiteId>(Resource::kDescriptor));
}

void ResourceRecorder::remove_descriptor(int number) {
  if (is_recording() && descriptors->holds(number) && !is_forked_from(pid_)) {
    descriptors->remove(number, finalizer_type());
  }
}

// Whether Mono made the block for itself, directly or through libc.
bool ResourceRecorder::is_for_runtime(HookFrame frame) {
  const bool is_from_runtime = runtime_.code.contains(frame.return_address());
  if (is_from_runtime && (runtime_.current_domain() == nullptr || runtime_.is_inside_pause())) {
    return true;
  }
  if (!is_from_runtime && !runtime_.libc_code.contains(frame.return_address())) return false;
  if (runtime_.is_inside_pause()) return true;
  bool is_runtimes = true;
  size_t frames = 0;
  unwinder->walk(frame, usable_stack(frame), [&](uintptr_t address, FrameRule rule) {
    if (runtime_.code.contains(address)) return ++frames <= kMaxFramesOfRequest;
    if (runtime_.libc_code.contains(address)) return true;
    is_runtimes =
        runtime_.profiler_code.contains(address) || (frames > 0 && rule.kind != CodeKind::kManaged);
    return false;
  });
  return is_runtimes;
}

// How many blocks the record stands for, or 0 if this one is passed over.
uint64_t ResourceRecorder::count_for(uint64_t bytes, bool is_for_runtime) {
  const Budget& budget = is_frugal_ ? kFrugalBudget : kUsualBudget;
  if (!is_for_runtime && take_exact_credit(budget) && blocks->node_count() < kMaxExactNodes) {
    return 1;
  }
  const uint64_t interval = is_for_runtime ? budget.runtime_sample_bytes : budget.busy_sample_bytes;
  const uint64_t size = std::max(bytes, interval / Block::kMaxCount + 1);
  const uint64_t chance = next_random() >> 32;
  // This spares most blocks the division.
  if ((chance * interval >> 33) > size) return 0;
  const uint64_t count = std::max<uint64_t>(interval / size, 1);
  return chance * count >> 32 == 0 ? count : 0;
}

SiteId ResourceRecorder::find_site(Resource resource, TypeId target_type, HookFrame frame) {
  void* const domain = runtime_.current_domain();
  // A pause waits for its own thread and for the collector's workers, which have no domain. They do
  // not walk, as finding unwind tables takes the loader's lock in older versions of glibc.
  const bool is_collector = runtime_.is_inside_pause() ||
                            (domain == nullptr && runtime_.code.contains(frame.return_address()));
  // Most of a walk's cost is in the outer frames, of which Mono's own blocks need few.
  const bool is_short = is_frugal_ || resource == Resource::kRuntimeBlock;
  const RawStack stack =
      unwinder->take(frame, is_collector ? AddressRange{} : usable_stack(frame), is_short);
  return sites->site_of(
      {resource, target_type, unwinder->version(), unwinder->lasting_version(), domain}, stack,
      !is_collector);
}

void ResourceRecorder::record(uint64_t key, SiteId site, uint64_t count, uint64_t bytes) {
  const Block block = {site, count, std::min(bytes, Block::kMaxBytes)};
  sites->count_acquired(site, count, count * block.bytes, count > 1);
  put_back(key, block);
}

void ResourceRecorder::put_back(uint64_t key, Block block) {
  if (blocks->add(key, block)) return;
  release(block);
  has_run_out_ = true;
}

AddressRange ResourceRecorder::learn_stack_bounds() {
  if (this_thread.stack.end == 0) this_thread.stack = own_stack_bounds();
  return this_thread.stack;
}

void ResourceRecorder::set_finalizer_type(TypeId type) { this_thread.finalizer_type = type; }

TypeId ResourceRecorder::finalizer_type() { return this_thread.finalizer_type; }

}  // namespace heapbuddy
