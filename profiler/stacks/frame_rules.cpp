#include "profiler/stacks/frame_rules.h"

namespace heapbuddy {

FrameRule read_frame_rule(const Processor& processor, uintptr_t return_address,
                          const std::optional<ManagedCode>& managed) {
  if (managed) {
    return FrameRule::of(managed->frame ? CodeKind::kManaged : CodeKind::kWrapper,
                         processor.layout_from_prologue(managed->instructions),
                         managed->frame.value_or(0));
  }
  const NativeFrame native = describe_native_frame(processor.registers, return_address);
  return native.has_unwind_information ? FrameRule::of(CodeKind::kNative, native.layout)
                                       : FrameRule::bare(CodeKind::kUnknown);
}

}  // namespace heapbuddy
