#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/format/record_sink.h"
#include "profiler/symbols/context_table.h"

namespace heapbuddy {

// Turns contexts back into words, for a failed assertion. It decodes every definition made so far,
// so it is for rare use.
class ContextNames : private RecordSink {
 public:
  // Throws an Error once recording has stopped.
  explicit ContextNames(ContextTable& contexts);

  // Both throw std::out_of_range for an id that the table lacked.
  const std::string& type_of(ContextId context) const;
  // The program's innermost line, and what that called: "Shop.Pay  Shop.cs:41, in string.Concat".
  std::string place_of(ContextId context) const;

 private:
  void on_type(const TypeDefinition& type) override { types_.push_back(type.name); }
  void on_method(const MethodDefinition& method) override { methods_.push_back(method); }
  void on_file(const FileDefinition& file) override { files_.push_back(file.path); }
  void on_frame(const FrameDefinition& frame) override { frames_.push_back(frame); }
  void on_stack(const StackDefinition& stack) override { stacks_.push_back(stack); }
  void on_context(const ContextDefinition& context) override { contexts_.push_back(context); }

  std::string text_of(const FrameDefinition& frame) const;

  std::vector<std::string> types_;
  std::vector<MethodDefinition> methods_;
  std::vector<std::string> files_ = std::vector<std::string>(kFirstFile);
  std::vector<FrameDefinition> frames_;
  std::vector<StackDefinition> stacks_ = std::vector<StackDefinition>(kFirstStack);
  std::vector<ContextDefinition> contexts_;
};

}  // namespace heapbuddy
