#include "profiler/symbols/context_table.h"

#include <new>
#include <vector>

#include "libheapbuddy/format/limits.h"

namespace heapbuddy {
namespace {

// The cap on call steps follows from max-contexts: this many for each context.
constexpr size_t kStepsPerContext = 4;
constexpr size_t kMinSteps = 100'000;
static_assert(kFirstStack + kStepsPerContext * kMaxContextCap +
                  ContextTable::kOverflowFrames * kMaxOverflowSites <=
              kMaxStacks);

// Past the cap a stack is known by its site: its frames up to the program's innermost own one. The
// first few stacks of each site also keep some callers. So one site with endless callers cannot use
// up the room of a leak that starts later.
constexpr size_t kOverflowCallerFrames = 8;
constexpr uint32_t kStacksWithCallersPerSite = 4;

size_t max_steps(uint32_t max_contexts) {
  return std::max(kMinSteps, kStepsPerContext * max_contexts);
}

// Never zero. `is_site` tells a site from a stack that has no more frames than its site.
uint64_t hash_of(Frames frames, TypeId type, bool is_site) {
  uint64_t hash = pair_key(type, is_site ? 1 : 0);
  for (const FrameId frame : frames) {
    hash = (hash ^ hash >> 29) * 0xbf58476d1ce4e5b9 + frame;
  }
  return hash != 0 ? hash : 1;
}

}  // namespace

ContextTable::ContextTable(uint32_t depth, uint32_t max_contexts)
    : depth_(depth),
      max_contexts_(max_contexts),
      paths_(names_, max_steps(max_contexts)),
      context_types_(new TypeId[max_contexts + kMaxOverflowSites + kMaxTypes]) {}

TypeId ContextTable::type_named(const std::string& name, Category category) {
  const std::lock_guard locked(lock_);
  return names_.type_named(name, category);
}

MethodId ContextTable::method_named(const std::string& name, const std::string& assembly) {
  const std::lock_guard locked(lock_);
  return names_.method_named(name, assembly);
}

FrameId ContextTable::frame_at(MethodId method, const std::string& file, uint32_t line) {
  const std::lock_guard locked(lock_);
  return names_.frame_at(method, file, line);
}

// A lookup without the lock can miss an entry while its map grows. A full table no longer grows, so
// there a second miss is final and needs no lock.
PathId ContextTable::add_step(PathId caller, FrameId frame) {
  if (caller == kOverflowStack) return kOverflowStack;
  if (is_full_.load(std::memory_order_acquire)) {
    return paths_.find(caller, frame).value_or(kOverflowStack);
  }
  const std::lock_guard locked(lock_);
  const PathId path = paths_.extend(caller, frame);
  note_if_full();
  return path;
}

std::optional<ContextId> ContextTable::add_context(PathId path, TypeId type) {
  if (path == kOverflowStack) return std::nullopt;
  const auto find = [&](PathId wanted) {
    const uint64_t found = contexts_by_path_.find(pair_key(wanted, type));
    return found != 0 ? std::optional<ContextId>(found - 1) : std::nullopt;
  };
  if (is_full_.load(std::memory_order_acquire)) return find(path);
  const std::lock_guard locked(lock_);
  if (is_full_) return find(path);

  const PathId cut_path = paths_.cut_to_depth(path, depth_);
  std::optional<ContextId> context = find(cut_path);
  if (cut_path != kOverflowStack) {
    if (!context) context = define_context(paths_.define_stack(cut_path), type);
    for (const PathId key : {cut_path, path}) {
      contexts_by_path_.set(pair_key(key, type), uint64_t{*context} + 1);
    }
  }
  note_if_full();
  return context;
}

// Many paths may share one cut path, and each leaves an entry in `contexts_by_path_`.
void ContextTable::note_if_full() {
  if (context_count_ - overflow_contexts_.size() < max_contexts_ && !paths_.is_full() &&
      contexts_by_path_.size() < max_steps(max_contexts_)) {
    return;
  }
  paths_.stop_growing();
  is_full_ = true;
}

ContextId ContextTable::context_of(Frames frames, TypeId type) {
  PathId path = kEmptyStack;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) path = extend(path, *frame);
  const std::optional<ContextId> context = context_of(path, type);
  return context ? *context : overflow_context(frames, type);
}

StackId ContextTable::stack_of(Frames frames, bool is_whole, uint32_t extra_depth) {
  PathId path = is_whole ? kEmptyStack : kTruncatedStack;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) path = extend(path, *frame);
  const std::lock_guard locked(lock_);
  if (path != kOverflowStack && !is_full_) {
    path = paths_.cut_to_depth(path, std::min(depth_ + extra_depth, kMaxStackDepth));
    if (path != kOverflowStack) return paths_.define_stack(path);
  }
  // These stacks share the first half of the room for overflow sites.
  if (is_released_ || overflow_sites_ >= kMaxOverflowSites / 2) return kOverflowStack;
  frames = {frames.begin(), std::find(frames.begin(), frames.end(), kUnlistedFrame)};
  const auto own = std::find_if(frames.begin(), frames.end(),
                                [&](FrameId frame) { return !names_.is_in_framework(frame); });
  std::vector<FrameId> site(frames.begin(), own);
  site.resize(std::min(site.size(), kOverflowFrames - 1));
  if (own != frames.end()) site.push_back(*own);
  const size_t known_stacks = overflow_stacks_.size();
  const StackId stack = define_overflow_stack(site);
  if (overflow_stacks_.size() != known_stacks) ++overflow_sites_;
  return stack;
}

ContextId ContextTable::overflow_context(Frames frames, TypeId type) {
  frames = frames.first(std::min({frames.size(), kOverflowFrames, size_t{depth_}}));
  frames = {frames.begin(), std::find(frames.begin(), frames.end(), kUnlistedFrame)};
  const auto own = std::find_if(frames.begin(), frames.end(),
                                [&](FrameId frame) { return !names_.is_in_framework(frame); });
  const Frames site(frames.begin(), own == frames.end() ? own : own + 1);
  frames = frames.first(std::min(frames.size(), site.size() + kOverflowCallerFrames));

  const uint64_t stack_key = hash_of(frames, type, false);
  const uint64_t site_key = hash_of(site, type, true);
  const uint64_t type_key = hash_of({}, type, true);
  const auto find = [&] {
    uint64_t found = overflow_contexts_.find(stack_key);
    if (found == 0) found = overflow_contexts_.find(site_key);
    return found == 0 && is_overflow_full_ ? overflow_contexts_.find(type_key) : found;
  };
  if (const uint64_t found = find()) return found - 1;
  const std::lock_guard locked(lock_);
  if (is_released_) return 0;
  if (const uint64_t found = find()) return found - 1;

  uint64_t key = site_key;
  if (is_overflow_full_) {
    key = type_key;
    frames = {};
  } else if (overflow_sites_ < kMaxOverflowSites / 2 &&
             callers_by_site_[site_key]++ < kStacksWithCallersPerSite) {
    key = stack_key;
  } else {
    frames = site;
  }
  const ContextId context = define_overflow_context(frames, type);
  overflow_contexts_.set(key, uint64_t{context} + 1);
  return context;
}

ContextId ContextTable::define_overflow_context(Frames frames, TypeId type) {
  if (!is_overflow_full_ && ++overflow_sites_ == kMaxOverflowSites) {
    is_overflow_full_ = true;
    names_.stop_listing_code();
  }
  return define_context(define_overflow_stack(frames), type);
}

StackId ContextTable::define_overflow_stack(Frames frames) {
  StackId stack = kOverflowStack;
  for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
    const uint64_t key = pair_key(stack, *frame);
    const uint64_t known = overflow_stacks_.find(key);
    stack = known != 0 ? static_cast<StackId>(known) : paths_.define_stack(stack, *frame);
    overflow_stacks_.set(key, stack);
  }
  return stack;
}

ContextId ContextTable::define_context(StackId stack, TypeId type) {
  new_contexts_.add({type, stack});
  context_types_[context_count_] = type;
  return context_count_++;
}

void ContextTable::collect_new_definitions() {
  // Each kind refers only to those before it.
  names_.move_definitions_to(definitions_);
  paths_.move_definitions_to(definitions_);
  if (new_contexts_.failed()) throw std::bad_alloc();
  new_contexts_.move_to(definitions_);
  if (definitions_.failed()) throw std::bad_alloc();
}

void ContextTable::copy_definitions_to(ByteBuffer& records) {
  const std::lock_guard locked(lock_);
  if (is_released_) throw Error("recording has stopped");
  collect_new_definitions();
  records.append(definitions_.view());
}

void ContextTable::move_definitions_to(ByteBuffer& records, Header& header) {
  const std::lock_guard locked(lock_);
  collect_new_definitions();
  records.append(definitions_.view().subspan(logged_definition_bytes_));
  logged_definition_bytes_ = definitions_.size();
  header.types = names_.type_count();
  header.methods = names_.method_count();
  header.contexts = context_count_;
  memory_bytes_ = names_.memory_bytes() + paths_.memory_bytes() + contexts_by_path_.memory_bytes() +
                  overflow_contexts_.memory_bytes() + overflow_stacks_.memory_bytes() +
                  definitions_.size() + context_count_ * sizeof(TypeId);
}

void ContextTable::release() {
  const std::lock_guard locked(lock_);
  is_released_ = true;
  is_full_ = true;
  names_.stop_listing_code();
  paths_.release();
  for (SharedMap* map : {&contexts_by_path_, &overflow_contexts_, &overflow_stacks_}) {
    map->release();
  }
  definitions_ = {};
}

}  // namespace heapbuddy
