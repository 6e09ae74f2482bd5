#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <span>
#include <string>
#include <unordered_map>

#include "libheapbuddy/format/record_writer.h"
#include "libheapbuddy/format/records.h"
#include "profiler/support/shared_map.h"
#include "profiler/symbols/call_paths.h"
#include "profiler/symbols/name_table.h"

namespace heapbuddy {

// Innermost first.
using Frames = std::span<const FrameId>;

// Gives dense ids to names, call paths and contexts, and queues their definitions for the log. What
// is already known is found without a lock. The lock is for the program's threads and the writer: a
// pause never takes it, and nothing calls into Mono while holding it.
class ContextTable {
 public:
  // How many of a stack's innermost frames overflow_context() can use.
  static constexpr size_t kOverflowFrames = 32;

  ContextTable(uint32_t depth, uint32_t max_contexts);

  TypeId type_named(const std::string& name, Category category = Category::kOther);
  MethodId method_named(const std::string& name, const std::string& assembly);
  FrameId frame_at(MethodId method, const std::string& file, uint32_t line);

  // The path on which `caller` calls `frame`.
  PathId extend(PathId caller, FrameId frame) {
    const std::optional<PathId> known = paths_.find(caller, frame);
    return known ? *known : add_step(caller, frame);
  }

  // Nothing if it is new and past max-contexts: ask overflow_context() then.
  std::optional<ContextId> context_of(PathId path, TypeId type) {
    const uint64_t found = contexts_by_path_.find(pair_key(path, type));
    return found != 0 ? std::optional<ContextId>(found - 1) : add_context(path, type);
  }

  // A context for the innermost frames alone, beneath kOverflowStack.
  ContextId overflow_context(Frames frames, TypeId type);

  // The context of a whole stack, or its overflow context past max-contexts.
  ContextId context_of(Frames frames, TypeId type);

  // The stack of something that is no managed object. `extra_depth` frames do not count towards
  // `depth`. Past max-contexts it ends at the program's innermost own frame.
  StackId stack_of(Frames frames, bool is_whole, uint32_t extra_depth);

  // Safe in a pause.
  TypeId type_of(ContextId context) const { return context_types_[context]; }
  size_t memory_bytes() const { return memory_bytes_; }

  // Appends the definitions made since the last call, and puts their totals in the header.
  void move_definitions_to(ByteBuffer& records, Header& header);

  // Appends every definition made so far, for a heap dump. Throws an Error after release().
  void copy_definitions_to(ByteBuffer& records);

  // Frees the large tables once recording has stopped. Threads that are still in the allocation
  // hook get ids that mean nothing.
  void release();

 private:
  PathId add_step(PathId caller, FrameId frame);
  std::optional<ContextId> add_context(PathId path, TypeId type);

  // These need the lock.
  void note_if_full();
  ContextId define_context(StackId stack, TypeId type);
  ContextId define_overflow_context(Frames frames, TypeId type);
  StackId define_overflow_stack(Frames frames);
  void collect_new_definitions();

  const uint32_t depth_;
  const uint32_t max_contexts_;
  NameTable names_;
  CallPaths paths_;
  SharedMap contexts_by_path_;
  SharedMap overflow_contexts_;              // by a hash of the type and the frames
  std::unique_ptr<TypeId[]> context_types_;  // never moves, and is resident only where used
  std::atomic<bool> is_full_{false};
  std::atomic<bool> is_overflow_full_{false};

  alignas(64) std::mutex lock_;
  ContextId context_count_ = 0;
  uint32_t overflow_sites_ = 0;
  SharedMap overflow_stacks_;
  std::unordered_map<uint64_t, uint32_t> callers_by_site_;
  bool is_released_ = false;
  std::atomic<size_t> memory_bytes_{0};

  EntryBatch<ContextDefinition> new_contexts_;
  ByteBuffer definitions_;  // as records
  size_t logged_definition_bytes_ = 0;
};

}  // namespace heapbuddy
