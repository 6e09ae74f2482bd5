#include "libheapbuddy/model/symbols.h"

#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/resource_records.h"
#include "libheapbuddy/model/generated_names.h"

namespace heapbuddy {

Symbols::Symbols()
    : files_(kFirstFile),
      stacks_(kFirstStack),
      ancestry_{{kEmptyStack, 0}, {kTruncatedStack, 0}, {kOverflowStack, 0}} {}

void Symbols::add(const TypeDefinition& type) {
  require_room("types", types_.size(), kMaxTypes);
  count_name_bytes(type.name.size());
  types_.push_back(type.name);
}

void Symbols::add(const TypeCategory& category) {
  require_defined("type", category.type, types_.size());
  categories_.resize(types_.size());
  categories_[category.type] = category.category;
}

void Symbols::add(const MethodDefinition& method) {
  require_room("methods", methods_.size(), kMaxMethods);
  count_name_bytes(method.name.size() + method.assembly.size());
  methods_.push_back(method);
  // These are the callers of an async method's MoveNext, and never of an iterator's.
  starts_async_.push_back(method.name.starts_with("System.Runtime.CompilerServices.Async"));
  is_async_.push_back(false);
}

void Symbols::add(const FileDefinition& file) {
  require_room("files", files_.size(), kMaxFiles);
  count_name_bytes(file.path.size());
  files_.push_back(file.path);
}

void Symbols::add(const FrameDefinition& frame) {
  require_room("frames", frames_.size(), kMaxFrames);
  require_defined("method", frame.method, methods_.size());
  require_defined("file", frame.file, files_.size());
  frames_.push_back(frame);
}

void Symbols::add(const StackDefinition& stack) {
  require_room("stacks", stacks_.size(), kMaxStacks);
  require_defined("stack", stack.caller, stacks_.size());
  require_defined("frame", stack.frame, frames_.size());
  const Ancestry caller = ancestry_[stack.caller];
  require_room("frames in a backtrace", caller.depth, kMaxStackDepth);
  if (stack.caller >= kFirstStack && starts_async_[frames_[stacks_[stack.caller].frame].method]) {
    const MethodId method = frames_[stack.frame].method;
    if (!is_async_[method]) readable_names_.erase(method);
    is_async_[method] = true;
  }
  stacks_.push_back(stack);
  ancestry_.push_back({caller.root, static_cast<uint16_t>(caller.depth + 1)});
}

void Symbols::add(const ContextDefinition& context) {
  require_room("contexts", contexts_.size(), kMaxContexts);
  require_defined("type", context.type, types_.size());
  require_defined("stack", context.stack, stacks_.size());
  contexts_.push_back(context);
}

bool Symbols::is_wrapper(FrameId frame) const {
  // A dynamic method is the program's own code.
  const std::string& method = method_name_of(frame);
  return method.starts_with("(wrapper") && !method.starts_with("(wrapper dynamic-method)");
}

std::vector<FrameId> Symbols::frames_of(StackId stack) const {
  std::vector<FrameId> frames;
  frames.reserve(ancestry_[stack].depth);
  for (; stack >= kFirstStack; stack = stacks_[stack].caller) {
    frames.push_back(stacks_[stack].frame);
  }
  return frames;
}

void Symbols::count_name_bytes(size_t bytes) {
  name_bytes_ += bytes;
  require_room("bytes of names", name_bytes_, kMaxNameBytes);
}

const std::string& Symbols::readable_name(MethodId method) const {
  const auto [entry, is_new] = readable_names_.try_emplace(method);
  if (is_new) {
    entry->second = methods_[method].assembly == kNativeAssembly
                        ? methods_[method].name
                        : readable_method(methods_[method].name, is_async_[method]);
  }
  return entry->second;
}

}  // namespace heapbuddy
