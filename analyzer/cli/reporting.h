#pragma once

#include <functional>
#include <string>
#include <vector>

#include "analyzer/cli/invocation.h"
#include "analyzer/outline/outline.h"
#include "analyzer/terminal/page.h"
#include "analyzer/terminal/table_text.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/model/profile_reader.h"
#include "libheapbuddy/report/selection.h"

// What the commands that read a log and print a report have in common.
namespace heapbuddy {

constexpr Option kJsonOption = {"json", nullptr, "print one JSON object"};
constexpr Option kCsvOption = {"csv", nullptr, "print comma-separated values"};
constexpr Option kOutputOption = {"output", "FILE", "write to FILE, not standard output", 'o'};
constexpr Option kFullOption = {"full", nullptr, "keep names whole, however narrow the terminal"};
constexpr Option kGcOption = {"gc", "N|peak|last", "the run as it stood after that collection"};
constexpr Option kNativeOption = {"native", nullptr, "show the native heap, not the managed one"};
constexpr Option kMatchOption = {"match", "TEXT",
                                 "only types or methods whose name holds TEXT; ^ and $ anchor it"};

Options output_options();    // --json, --full, -o
Options table_options();     // those, and --csv, --limit, --all
Options window_options();    // --from, --to
Options charging_options();  // --alloc-fn, --mine

// The first operand, or the default.
std::string log_path(const Invocation& invocation);

Heap heap_of(const Invocation& invocation);

// How --from applies: to the counters, or only as a note of where the window starts.
enum class Windowing { kSubtract, kNote };

// Reads a log, up to --gc or --to if that was given, behind a progress bar.
Profile read_profile(const Invocation& invocation, const std::string& path,
                     ProfileObserver* observer = nullptr,
                     Windowing windowing = Windowing::kSubtract);

// Text shows `text_limit` rows unless told otherwise; JSON and CSV have them all.
constexpr size_t kDefaultTextRows = 25;
Selection selection_of(const Invocation& invocation, size_t text_limit = kDefaultTextRows);

Charging charging_of(const Invocation& invocation);

// Opens -o, which may not be one of the operands or of `other_inputs`.
Output open_output(const Invocation& invocation, std::vector<std::string> other_inputs = {});

using TextRenderer = std::function<void(Page& page, const Report& report)>;

TextRenderer outlined(Outline (*outline_of)(const Report& report));

// Prints JSON, CSV or text, as asked. Notes go into JSON and text; for CSV, to standard error.
void present(const Invocation& invocation, const Report& report,
             const TextRenderer& render_text = write_headed_table, bool whole_names = false);

}  // namespace heapbuddy
