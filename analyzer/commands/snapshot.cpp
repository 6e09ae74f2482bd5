#include "analyzer/cli/control_client.h"
#include "analyzer/cli/reporting.h"
#include "libheapbuddy/process/control_protocol.h"

namespace heapbuddy {
namespace {

int run_snapshot(const Invocation& invocation) {
  const ControlReply reply =
      ask_process(invocation, log_path(invocation), {kDumpRequest, "", "dump"});
  Report report;
  report.fields = {{"pid", reply.pid}, {"file", reply.text}};
  present(invocation, report, [](Page& page, const Report& done) {
    page.unfitted_line(done.fields.back().value.text());
  });
  return kExitDone;
}

const CommandRegistration kSnapshot({
    .name = "snapshot",
    .topic = Topic::kHolders,
    .summary = "dump the heap of a running program",
    .operands = "PID|LOG",
    .description = "Asks a profiled program for a heap dump, waits, and prints the file's name. "
                   "The program may be idle. It pauses for a minor collection, and goes on while "
                   "a child process writes. Only its owner may ask.",
    .options = {kTimeoutOption, kJsonOption},
    .examples = {"snapshot out.log", "snapshot 4242"},
    .run = run_snapshot,
});

}  // namespace
}  // namespace heapbuddy
