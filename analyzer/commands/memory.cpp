#include "analyzer/outline/memory.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/run/memory.h"

namespace heapbuddy {
namespace {

int run_memory(const Invocation& invocation) {
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation, memory_report(profile), outlined(memory_outline));
  return kExitDone;
}

const CommandRegistration kMemory({
    .name = "memory",
    .topic = Topic::kOverTime,
    .summary = "where the process's RSS is, and which part grew",
    .operands = "[LOG]",
    .description = "Divides resident memory among live objects, garbage, the managed heap's free "
                   "space, native blocks by library, malloc's free space, the runtime, thread "
                   "stacks, mapped files and heap-buddy itself. What none of them explains is "
                   "shown as such. Then it lists the lines whose files and sockets are still open. "
                   "It needs native=on, as 'heap-buddy run' has it.",
    .options = Options{kGcOption, kCsvOption} + output_options(),
    .examples = {"memory out.log"},
    .run = run_memory,
});

}  // namespace
}  // namespace heapbuddy
