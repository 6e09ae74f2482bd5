#include <fmt/format.h>

#include <string>
#include <vector>

#include "analyzer/cli/control_client.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

int run_mark(const Invocation& invocation) {
  const std::vector<std::string>& operands = invocation.operands();
  if (operands.size() < 2 || operands[1].empty()) {
    throw Error("give a process and a name, as in 'heap-buddy mark out.log before'");
  }
  if (operands[1].size() > kMaxMarkNameBytes) {
    throw Error(fmt::format("a mark's name may have at most {} bytes", kMaxMarkNameBytes));
  }
  const ControlReply reply =
      ask_process(invocation, operands[0], {kMarkRequest, operands[1], "mark"});
  Report report;
  report.fields = {{"pid", reply.pid}, {"name", operands[1]}};
  present(invocation, report, [](Page& /*page*/, const Report& /*report*/) {});
  return kExitDone;
}

const CommandRegistration kMark({
    .name = "mark",
    .topic = Topic::kRecord,
    .summary = "name this moment of a running program",
    .operands = "PID|LOG NAME",
    .description = "Makes a major collection and logs a mark, which --from and --to then take. C# "
                   "code can do the same by calling heap_buddy_mark(string) in \"__Internal\". "
                   "Only the program's owner may ask.",
    .options = {kTimeoutOption, kJsonOption},
    .examples = {"mark out.log before-import"},
    .run = run_mark,
    .max_operands = 2,
});

}  // namespace
}  // namespace heapbuddy
