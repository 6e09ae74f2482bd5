#include "profiler/accounting/catalog.h"

#include <new>

#include "libheapbuddy/log/limits.h"

namespace heapbuddy {
namespace {

static_assert(kMostFrames <= kUnlistedFrame);

// Paths and their lookups have no cap of their own: they get this many for each context allowed.
constexpr size_t kStepsPerContext = 4;
constexpr size_t kLeastSteps = 100'000;
static_assert(kStepsPerContext * kMostContextCap <= kMostStacks);

constexpr const char* kOtherTypes = "(types past the limit)";

uint64_t bit_of(MethodId method) { return uint64_t{1} << (method % 64); }

}  // namespace

Catalog::Catalog(uint32_t depth, uint32_t max_contexts)
    : depth_(depth),
      max_contexts_(max_contexts),
      context_types_(new TypeId[max_contexts + kMostTypes]) {
  for (PathId root = 0; root < kFirstStack; ++root) {
    paths_.push_back({root, kUnlistedFrame, kUnlistedMethod, 0, root, 0});
  }
  if (paths_.failed()) throw std::bad_alloc();
}

TypeId Catalog::type_named(const std::string& name) {
  const std::lock_guard locked(lock_);
  if (const auto known = types_.find(name); known != types_.end()) return known->second;
  const bool fits = has_room_for_name(name.size(), types_.size(), kMostTypes - 1);
  const auto [type, is_new] = types_.emplace(fits ? name : kOtherTypes, types_.size());
  if (is_new) new_types_.add({type->first});
  return type->second;
}

MethodId Catalog::method_named(const std::string& name, const std::string& assembly) {
  const std::string key = name + '\0' + assembly;
  const std::lock_guard locked(lock_);
  if (const auto known = methods_.find(key); known != methods_.end()) return known->second;
  if (is_full() || !has_room_for_name(key.size(), methods_.size(), kMostMethods)) {
    return kUnlistedMethod;
  }
  new_methods_.add({name, assembly});
  return methods_.emplace(key, methods_.size()).first->second;
}

FrameId Catalog::frame_at(MethodId method, const std::string& file, uint32_t line) {
  if (method == kUnlistedMethod) return kUnlistedFrame;
  const std::lock_guard locked(lock_);
  FrameDefinition frame{method};
  if (!file.empty()) {
    auto known = files_.find(file);
    if (known == files_.end()) {
      if (!has_room_for_name(file.size(), kFirstFile + files_.size(), kMostFiles)) {
        return kUnlistedFrame;
      }
      known = files_.emplace(file, kFirstFile + files_.size()).first;
      new_files_.add({file});
    }
    frame = {method, known->second, line};
  }
  const std::string key(reinterpret_cast<const char*>(&frame), sizeof(frame));
  if (const auto known = frames_.find(key); known != frames_.end()) return known->second;
  if (is_full() || frames_.size() >= kMostFrames) return kUnlistedFrame;
  frame_methods_.push_back(method);
  new_frames_.add(frame);
  return frames_.emplace(key, frames_.size()).first->second;
}

bool Catalog::has_room_for_name(size_t bytes, size_t count, size_t most) {
  // The slack is for the name that stands for all other types.
  if (count >= most || name_bytes_ + bytes + kMostStringBytes > kMostNameBytes) return false;
  name_bytes_ += bytes;
  return true;
}

PathId Catalog::add_step(PathId caller, FrameId frame) {
  if (caller == kOverflowStack || frame == kUnlistedFrame) return kOverflowStack;
  // A full catalog's maps no longer move, so this second miss is final and costs no lock.
  if (full_.load(std::memory_order_acquire)) {
    const uint64_t found = steps_.find(pair_key(caller, frame));
    return found != 0 ? static_cast<PathId>(found - 1) : kOverflowStack;
  }
  const std::lock_guard locked(lock_);
  return step(caller, frame);
}

PathId Catalog::step(PathId caller, FrameId frame) {
  if (const uint64_t found = steps_.find(pair_key(caller, frame))) return found - 1;
  if (steps_.size() + kFirstStack >= std::max(kLeastSteps, kStepsPerContext * max_contexts_)) {
    full_ = true;
  }
  if (is_full() || caller == kOverflowStack) return kOverflowStack;

  const MethodId method = frame_methods_[frame];
  const Path outer = paths_[caller];
  PathId earlier_call = (outer.method_bits & bit_of(method)) != 0 ? caller : kEmptyStack;
  while (earlier_call >= kFirstStack && paths_[earlier_call].method != method) {
    earlier_call = paths_[earlier_call].caller;
  }
  PathId path = paths_.size();
  if (earlier_call >= kFirstStack) {
    path = step(paths_[earlier_call].caller, frame);
  } else {
    paths_.push_back(
        {caller, frame, method, outer.depth + 1, 0, outer.method_bits | bit_of(method)});
    if (paths_.failed()) throw std::bad_alloc();
  }
  if (!is_full()) steps_.set(pair_key(caller, frame), uint64_t{path} + 1);
  return path;
}

ContextId Catalog::add_context(PathId path, TypeId type) {
  if (path != kOverflowStack && full_.load(std::memory_order_acquire)) {
    // Only new types still change this map. Missing a known context while it moves for one of them
    // would count an object under the overflow backtrace, and still under the right type.
    const uint64_t found = contexts_by_path_.find(pair_key(path, type));
    return found != 0 ? static_cast<ContextId>(found - 1) : context_of(kOverflowStack, type);
  }
  const std::lock_guard locked(lock_);
  const PathId cut_path = cut_to_depth(path);
  const ContextId context = define_context(cut_path, type);
  if (cut_path != path && !is_full()) {
    contexts_by_path_.set(pair_key(path, type), uint64_t{context} + 1);
    // Many paths may share one cut path, and each leaves an entry here.
    if (contexts_by_path_.size() >= std::max(kLeastSteps, kStepsPerContext * max_contexts_)) {
      full_ = true;
    }
  }
  return context;
}

bool Catalog::is_inner_part(PathId inner, PathId whole) {
  const std::lock_guard locked(lock_);
  while (inner >= kFirstStack && whole >= kFirstStack &&
         paths_[inner].frame == paths_[whole].frame) {
    inner = paths_[inner].caller;
    whole = paths_[whole].caller;
  }
  return inner == kEmptyStack && whole >= kFirstStack;
}

PathId Catalog::cut_to_depth(PathId path) {
  if (paths_[path].depth <= depth_) return path;
  std::vector<FrameId> innermost(depth_);
  for (FrameId& frame : innermost) {
    frame = paths_[path].frame;
    path = paths_[path].caller;
  }
  PathId cut = kTruncatedStack;
  for (auto frame = innermost.rbegin(); frame != innermost.rend(); ++frame) cut = step(cut, *frame);
  return cut;
}

StackId Catalog::define_stack(PathId path) {
  if (path < kFirstStack || paths_[path].stack != 0) return paths_[path].stack;
  new_stacks_.add({define_stack(paths_[path].caller), paths_[path].frame});
  return paths_[path].stack = stack_count_++;
}

ContextId Catalog::define_context(PathId cut_path, TypeId type) {
  const uint64_t key = pair_key(cut_path, type);
  if (const uint64_t found = contexts_by_path_.find(key)) return found - 1;
  if (context_count_ >= max_contexts_) full_ = true;
  if (is_full() && cut_path != kOverflowStack) return define_context(kOverflowStack, type);

  const ContextId context = context_count_++;
  new_contexts_.add({type, define_stack(cut_path)});
  context_types_[context] = type;
  contexts_by_path_.set(key, uint64_t{context} + 1);
  return context;
}

size_t Catalog::memory_bytes() const {
  return steps_.memory_bytes() + contexts_by_path_.memory_bytes() + table_bytes_.load();
}

void Catalog::frame_new_definitions() {
  const auto move = [&](auto& batch) {
    if (batch.failed()) throw std::bad_alloc();
    batch.move_to(definitions_);
  };
  // Each kind refers only to those before it.
  move(new_types_);
  move(new_methods_);
  move(new_files_);
  move(new_frames_);
  move(new_stacks_);
  move(new_contexts_);
  if (definitions_.failed()) throw std::bad_alloc();
}

void Catalog::copy_definitions_to(ByteBuffer& records) {
  const std::lock_guard locked(lock_);
  frame_new_definitions();
  records.append(definitions_.view());
}

void Catalog::move_definitions_to(ByteBuffer& records, Header& header) {
  const std::lock_guard locked(lock_);
  frame_new_definitions();
  records.append(definitions_.view().subspan(logged_definition_bytes_));
  logged_definition_bytes_ = definitions_.size();
  header.types = types_.size();
  header.methods = methods_.size();
  header.contexts = context_count_;

  constexpr size_t kBytesPerName = 80;  // a hash node, its bucket and malloc's overhead
  table_bytes_ = name_bytes_ + definitions_.size() + paths_.size_bytes() +
                 context_count_ * sizeof(TypeId) +
                 (types_.size() + methods_.size() + frames_.size()) * kBytesPerName;
}

}  // namespace heapbuddy
