#pragma once

#include <string>
#include <unordered_map>
#include <vector>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// Everything that a log defines. Each add() throws FormatError for a reference to an id that is
// not defined yet, or past the limits, so every id held here is valid.
class Symbols {
 public:
  Symbols();

  void add(const TypeDefinition& type);
  void add(const TypeCategory& category);
  void add(const MethodDefinition& method);
  void add(const FileDefinition& file);
  void add(const FrameDefinition& frame);
  void add(const StackDefinition& stack);
  void add(const ContextDefinition& context);

  // For a context whose names arrive after its first use.
  void redefine(ContextId context, const ContextDefinition& definition) {
    contexts_[context] = definition;
  }

  size_t type_count() const { return types_.size(); }
  size_t method_count() const { return methods_.size(); }
  size_t frame_count() const { return frames_.size(); }
  size_t stack_count() const { return stacks_.size(); }  // the three roots included
  size_t context_count() const { return contexts_.size(); }

  const std::string& type_name(TypeId type) const { return types_[type]; }
  // Category::kOther for every type of an older log.
  Category category_of(TypeId type) const {
    return type < categories_.size() ? categories_[type] : Category::kOther;
  }
  const MethodDefinition& method(MethodId method) const { return methods_[method]; }
  const std::string& file_path(FileId file) const { return files_[file]; }  // empty for kNoFile
  const FrameDefinition& frame(FrameId frame) const { return frames_[frame]; }
  const StackDefinition& stack(StackId stack) const { return stacks_[stack]; }  // not for a root
  const ContextDefinition& context(ContextId context) const { return contexts_[context]; }

  const std::string& method_name_of(FrameId frame) const {
    return methods_[frames_[frame].method].name;
  }

  // See readable_method(). It is worked out once for each method.
  const std::string& readable_name(MethodId method) const;
  // Whether reports hide it. Only classic logs hold the runtime's wrappers.
  bool is_wrapper(FrameId frame) const;

  // Innermost first.
  std::vector<FrameId> frames_of(StackId stack) const;

  // kEmptyStack for a whole backtrace; otherwise kTruncatedStack or kOverflowStack.
  StackId root_of(StackId stack) const { return ancestry_[stack].root; }

 private:
  struct Ancestry {
    uint16_t root;
    uint16_t depth;
  };

  void count_name_bytes(size_t bytes);

  std::vector<std::string> types_;
  std::vector<Category> categories_;  // by type
  std::vector<MethodDefinition> methods_;
  std::vector<std::string> files_;
  std::vector<FrameDefinition> frames_;
  std::vector<StackDefinition> stacks_;
  std::vector<Ancestry> ancestry_;
  std::vector<ContextDefinition> contexts_;
  size_t name_bytes_ = 0;
  std::vector<bool> starts_async_;  // by method
  std::vector<bool> is_async_;
  mutable std::unordered_map<MethodId, std::string> readable_names_;
};

}  // namespace heapbuddy
