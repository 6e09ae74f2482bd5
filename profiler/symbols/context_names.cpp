#include "profiler/symbols/context_names.h"

#include <algorithm>
#include <new>

#include "libheapbuddy/base/framework.h"

namespace heapbuddy {
namespace {

// The method whose source has this one's: "Shop.Pay" for "Shop/<Pay>c__AnonStorey0:<>m__0 ()".
std::string source_method(const std::string& method) {
  std::string name = method.substr(0, method.rfind(" ("));
  const size_t generated = std::min(name.find("/<"), name.find(":<"));
  for (size_t open = generated; open != std::string::npos; open = name.find('<', open + 1)) {
    const size_t close = name.find_first_of("<>", open + 1);
    if (name[open] != '<' || close == open + 1 || close == std::string::npos) continue;
    name = name.substr(0, generated) + ":" + name.substr(open + 1, close - open - 1);
    break;
  }
  for (size_t tick; (tick = name.find('`')) != std::string::npos;) {
    name.erase(tick, name.find_first_of(":/", tick) - tick);
  }
  if (name.ends_with(":.cctor")) return "static constructor of " + name.substr(0, name.rfind(':'));
  if (name.ends_with(":.ctor")) return "new " + name.substr(0, name.rfind(':'));
  std::ranges::replace_if(
      name, [](char letter) { return letter == ':' || letter == '/'; }, '.');
  return name;
}

}  // namespace

ContextNames::ContextNames(ContextTable& contexts) {
  ByteBuffer definitions;
  contexts.copy_definitions_to(definitions);
  if (definitions.failed()) throw std::bad_alloc();
  deliver_records(definitions.view(), *this);
}

const std::string& ContextNames::type_of(ContextId context) const {
  return types_.at(contexts_.at(context).type);
}

std::string ContextNames::text_of(const FrameDefinition& frame) const {
  const std::string method = source_method(methods_.at(frame.method).name);
  if (frame.file == kNoFile) return method;
  const std::string& path = files_.at(frame.file);
  return method + "  " + path.substr(path.find_last_of("/\\") + 1) + ":" +
         std::to_string(frame.line);
}

// An iterator's first call has no line, so the search for one goes on to the caller.
std::string ContextNames::place_of(ContextId context) const {
  const FrameDefinition* own = nullptr;
  const FrameDefinition* called = nullptr;
  for (StackId stack = contexts_.at(context).stack; stack >= kFirstStack;) {
    const FrameDefinition& frame = frames_.at(stacks_.at(stack).frame);
    stack = stacks_[stack].caller;
    const bool is_own = !is_framework_assembly(methods_.at(frame.method).assembly);
    if (own != nullptr) {
      if (is_own && frame.file != kNoFile) called = std::exchange(own, &frame);
      break;
    }
    (is_own ? own : called) = &frame;
    if (is_own && frame.file != kNoFile) break;
  }
  if (own == nullptr) return called != nullptr ? text_of(*called) : "(the runtime)";
  return text_of(*own) +
         (called != nullptr ? ", in " + source_method(methods_.at(called->method).name) : "");
}

}  // namespace heapbuddy
