#include "profiler/stacks/x86_64/frame_rules.h"

#include "profiler/stacks/x86_64/jit_prologue.h"
#include "profiler/stacks/x86_64/native_frames.h"

namespace heapbuddy {

FrameRule read_frame_rule(uintptr_t return_address, const std::optional<ManagedCode>& managed) {
  if (managed) {
    return FrameRule::of(managed->frame ? CodeKind::kManaged : CodeKind::kWrapper,
                         layout_from_prologue(managed->instructions), managed->frame.value_or(0));
  }
  const NativeFrame native = describe_native_frame(return_address);
  return native.has_unwind_information ? FrameRule::of(CodeKind::kNative, native.layout)
                                       : FrameRule::bare(CodeKind::kUnknown);
}

}  // namespace heapbuddy
