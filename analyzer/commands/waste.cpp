#include <optional>
#include <string>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/outline/waste.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/model/dump_files.h"
#include "libheapbuddy/report/heap/waste.h"

namespace heapbuddy {
namespace {

constexpr size_t kDefaultRows = 8;

int run_waste(const Invocation& invocation) {
  const Selection selection = selection_of(invocation, kDefaultRows);
  const std::string path = log_path(invocation);
  std::optional<ProgressBar> bar(std::in_place, "Reading the dump");
  const HeapGraph graph =
      load_heap(path, dump_number(invocation, path), portion_of(bar->callback(), 0, 0.5));
  require_layouts(graph, "waste");
  const Report report =
      waste_report(graph, selection, charging_of(invocation),
                   invocation.has("csv") ? Examples::kIdOnly : Examples::kWithValue);
  bar.reset();
  present(invocation, report, outlined(waste_outline));
  return kExitDone;
}

const CommandRegistration kWaste({
    .name = "waste",
    .topic = Topic::kHolders,
    .summary = "what could be freed without changing what the program does",
    .operands = "[LOG|DUMP]",
    .description =
        "Ranks duplicate strings and arrays, spare capacity, empty collections, arrays that are "
        "mostly zero, and boxed values, each with its holder and the line that made it.",
    .options = Options{kDumpOption, kMatchOption} + charging_options() + table_options(),
    .examples = {"waste out.log", "waste out.log --dump peak --mine"},
    .run = run_waste,
});

}  // namespace
}  // namespace heapbuddy
