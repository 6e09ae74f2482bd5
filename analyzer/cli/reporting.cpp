#include "analyzer/cli/reporting.h"

#include <iterator>

#include "analyzer/cli/command.h"
#include "analyzer/terminal/messages.h"
#include "analyzer/terminal/outline_text.h"
#include "libheapbuddy/format/settings.h"
#include "libheapbuddy/model/moments.h"
#include "libheapbuddy/read/recording_guard.h"
#include "libheapbuddy/report/csv.h"
#include "libheapbuddy/report/json.h"

namespace heapbuddy {

Options output_options() { return {kJsonOption, kFullOption, kOutputOption}; }

Options table_options() {
  return Options{{"limit", "N", "show at most N rows"},
                 {"all", nullptr, "show every row, as JSON and CSV do"},
                 kCsvOption} +
         output_options();
}

Options window_options() {
  return {{"from", "MOMENT", "only since that mark, time (such as 90s) or collection"},
          {"to", "MOMENT", "only up to that mark, time or collection"}};
}

Options charging_options() {
  return {{"alloc-fn", "PATTERN",
           "charge a matching method, and all it called, to its caller; may be repeated"},
          {"mine", nullptr,
           "charge other code's allocations to the innermost frame in your ASSEMBLIES; by default "
           "all but the framework's",
           0, "ASSEMBLIES"}};
}

std::string log_path(const Invocation& invocation) {
  return invocation.operands().empty() ? kDefaultLog : invocation.operands().front();
}

Heap heap_of(const Invocation& invocation) {
  return invocation.has("native") ? Heap::kNative : Heap::kManaged;
}

Profile read_profile(const Invocation& invocation, const std::string& path,
                     ProfileObserver* observer, Windowing windowing) {
  invocation.refuse_together("gc", "to");
  const Moment end = invocation.parsed("to", parse_to)
                         .value_or(invocation.parsed("gc", parse_moment).value_or(Moment{}));
  const std::optional<Moment> start = invocation.parsed("from", parse_from);
  ProgressBar bar("Reading");
  const Censuses censuses =
      invocation.command().topic == Topic::kAllocations ? Censuses::kNotNeeded : Censuses::kNeeded;
  Profile profile =
      load_profile(path, end, observer, bar.callback(), heap_of(invocation), censuses);
  if (start) {
    (windowing == Windowing::kSubtract ? subtract_start : start_window)(
        profile, load_profile(profile.file, *start, nullptr, bar.callback(), heap_of(invocation),
                              Censuses::kNotNeeded));
  }
  return profile;
}

Selection selection_of(const Invocation& invocation, size_t text_limit) {
  invocation.refuse_together("all", "limit");
  const bool wants_all = invocation.has("all") || invocation.has("json") || invocation.has("csv");
  return {invocation.count("limit", 1).value_or(wants_all ? SIZE_MAX : text_limit),
          invocation.value("sort").value_or(""), invocation.value("match").value_or("")};
}

Charging charging_of(const Invocation& invocation) {
  return {invocation.values("alloc-fn"), invocation.has("mine"),
          parse_own_code(invocation.values("mine"))};
}

Output open_output(const Invocation& invocation, std::vector<std::string> other_inputs) {
  other_inputs.insert(other_inputs.end(), invocation.operands().begin(),
                      invocation.operands().end());
  other_inputs.push_back(log_path(invocation));
  for (const char* option : {"baseline", "ignore"}) {
    std::ranges::copy(invocation.values(option), std::back_inserter(other_inputs));
  }
  return Output(invocation.value("output").value_or(""), other_inputs, refuse_to_replace_recording);
}

TextRenderer outlined(Outline (*outline_of)(const Report&)) {
  return
      [outline_of](Page& page, const Report& report) { write_outline(page, outline_of(report)); };
}

void present(const Invocation& invocation, const Report& report, const TextRenderer& render_text,
             bool whole_names) {
  invocation.refuse_together("json", "csv");
  Output output = open_output(invocation);
  if (invocation.has("json")) {
    write_json(report, output);
  } else if (invocation.has("csv")) {
    for (const std::string& note : report.notes) warn(note);
    write_csv(report, output);
  } else {
    Page page(output, whole_names || invocation.has("full") ? kUnlimitedWidth : width_of(output));
    render_text(page, report);
    page.write_notes(report.notes);
  }
  output.commit();
}

}  // namespace heapbuddy
