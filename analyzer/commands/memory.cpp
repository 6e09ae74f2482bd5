#include <functional>
#include <string>
#include <utility>
#include <vector>

#include "analyzer/cli/reporting.h"
#include "libheapbuddy/report/cells.h"
#include "libheapbuddy/report/run/memory.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxDescriptorLines = 5;

void write_descriptors(Page& page, const Value& fields) {
  if (fields["descriptors"].is_null() || fields["descriptors"].list().empty()) return;
  std::vector<Value::Object> rows;
  for (const Value& line : fields["descriptors"].list()) {
    rows.push_back(line.object());
    rows.back().push_back({"line", line["frame"].is_null() ? "(no managed code)"
                                                           : format_frame_briefly(line["frame"])});
  }
  page.line();
  write_table(page, make_table({{"line", "Files and sockets opened at", Unit::kText},
                                {"open", "Still open", Unit::kCount},
                                {"opened", "Opened", Unit::kCount, 1},
                                {"closed_by_finalizers", "Finalized", Unit::kCount, 2}},
                               "line", std::move(rows), kMaxDescriptorLines, std::identity()));
}

// In text the remainder and the sum are rows too.
void write_memory(Page& page, const Report& report) {
  const Value fields(report.fields);
  std::vector<Value::Object> rows;
  for (size_t index = 0; index < report.table->size; ++index) {
    rows.push_back(report.table->row(index).object());
  }
  const auto add = [&](const char* part, const std::string& prefix, const char* bytes) {
    rows.push_back({{"part", part},
                    {"bytes", fields[bytes]},
                    {"percent", 100 * share_of(fields[bytes].count(), fields["rss_bytes"].count())},
                    {"growth_bytes", fields[prefix + "growth_bytes"]},
                    {"bytes_at_peak", fields[std::string("highest_reading_") + bytes]}});
  };
  add("(unexplained)", "unexplained_", "unexplained_bytes");
  add("RSS", "", "rss_bytes");
  page.paragraph(report.heading);
  page.line();
  write_table(
      page, make_table(report.table->columns, "part", std::move(rows), SIZE_MAX, std::identity()));
  write_descriptors(page, fields);
}

int run(const Invocation& invocation) {
  const Profile profile = read_profile(invocation, log_path(invocation));
  present(invocation, memory_report(profile), write_memory);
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
    .run = run,
});

}  // namespace
}  // namespace heapbuddy
