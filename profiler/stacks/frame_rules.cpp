#include "profiler/stacks/frame_rules.h"

namespace heapbuddy {

FrameRule read_frame_rule(const Processor& processor, uintptr_t return_address,
                          const std::optional<ManagedCode>& managed) {
  if (managed) {
    const Bytes code = managed->instructions;
    FrameRule rule =
        FrameRule::of(managed->frame ? CodeKind::kManaged : CodeKind::kWrapper,
                      processor.layout_from_prologue(code), managed->frame.value_or(0));
    const size_t offset = return_address - reinterpret_cast<uintptr_t>(code.data());
    rule.follows_call = processor.ends_with_call != nullptr && offset <= code.size() &&
                        processor.ends_with_call(code.first(offset));
    return rule;
  }
  const NativeFrame native = describe_native_frame(processor.registers, return_address);
  return native.has_unwind_information ? FrameRule::of(CodeKind::kNative, native.layout)
                                       : FrameRule::bare(CodeKind::kUnknown);
}

}  // namespace heapbuddy
