#include <fmt/core.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <string>
#include <string_view>
#include <vector>

#include "analyzer/cli/dump_operands.h"
#include "analyzer/cli/reporting.h"
#include "analyzer/commands/export_metrics.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/export/folded.h"
#include "libheapbuddy/export/hprof.h"
#include "libheapbuddy/export/massif.h"
#include "libheapbuddy/export/pprof.h"
#include "libheapbuddy/export/version6.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/read/recording_guard.h"

namespace heapbuddy {
namespace {

// The entry of `choices` that `text` names.
template <class Choices>
const auto& choose(std::string_view what, std::string_view text, const Choices& choices) {
  std::string names;
  for (const auto& choice : choices) {
    if (ascii_lower(text) == choice.name) return choice;
    names += (names.empty() ? "" : ", ") + std::string(choice.name);
  }
  throw Error(text.empty() ? fmt::format("{} is needed: one of {}", what, names)
                           : fmt::format("{}: '{}' is not one of {}", what, text, names));
}

// Not every format has a place for the caveats, so they go to standard error for all.
void warn_of_caveats(const Profile& profile) {
  for (const std::string& caveat : caveats_of(profile)) warn(caveat);
}

void refuse_terminal(const Output& output) {
  if (output.is_terminal()) throw Error("this format is not text; write it to a file with -o FILE");
}

void export_massif(const Invocation& invocation) {
  struct TimeUnit {
    std::string_view name;
    Axis axis;
  };
  constexpr std::array<TimeUnit, 2> kUnits = {{{"ms", Axis::kTime}, {"b", Axis::kBytesAllocated}}};
  GraphOptions points;
  points.axis = choose("--time-unit", invocation.value("time-unit").value_or("ms"), kUnits).axis;
  CallTreeOptions tree;
  tree.threshold_percent =
      invocation.parsed("threshold", parse_percent).value_or(tree.threshold_percent);
  tree.charging = charging_of(invocation);
  Output output = open_output(invocation);
  const Profile profile = read_profile(invocation, log_path(invocation));
  write_massif(profile, points, tree, output);
  output.commit();
  warn_of_caveats(profile);
}

void export_pprof(const Invocation& invocation) {
  Output output = open_output(invocation);
  refuse_terminal(output);
  const Profile profile = read_profile(invocation, log_path(invocation));
  write_pprof(profile, charging_of(invocation), output);
  output.commit();
  warn_of_caveats(profile);
}

void export_folded(const Invocation& invocation) {
  struct Weight {
    std::string_view name;
    uint64_t Counters::*counter;
  };
  constexpr std::array<Weight, 4> kWeights = {{{"total", &Counters::allocated_bytes},
                                               {"count", &Counters::allocated_objects},
                                               {"live", &Counters::live_bytes},
                                               {"live-count", &Counters::live_objects}}};
  const char* const usual = invocation.has("gc") ? "live" : "total";
  const Weight& weight = choose("--weight", invocation.value("weight").value_or(usual), kWeights);
  Output output = open_output(invocation);
  const Profile profile = read_profile(invocation, log_path(invocation));
  write_folded(profile, charging_of(invocation), weight.counter, output);
  output.commit();
  warn_of_caveats(profile);
}

void export_hprof(const Invocation& invocation) {
  Output output = open_output(invocation);
  refuse_terminal(output);
  std::vector<std::string> notes;
  {
    ProgressBar bar("Writing");
    notes = write_hprof(log_path(invocation), dump_number(invocation, log_path(invocation)), output,
                        bar.callback());
  }
  output.commit();
  for (const std::string& note : notes) warn(note);
}

void export_version6(const Invocation& invocation) {
  const std::string source = log_path(invocation);
  const std::string path = invocation.value("output").value_or("");
  const auto require_file = [](const Output& output) {
    if (output.is_new_file()) return;
    throw Error("--format v6 needs -o FILE, and writes the ordinary files FILE and FILE.types");
  };
  Output log(path, {source}, refuse_to_replace_all_but_version6);
  require_file(log);
  const std::string types_path = path + ".types";
  Output types(types_path, {source}, refuse_to_replace_all_but_version6);
  require_file(types);
  // The user did not name FILE.types, so it is replaced only along with its log.
  if (access(types_path.c_str(), F_OK) == 0 && access(path.c_str(), F_OK) != 0) {
    throw Error(types_path +
                " exists and belongs to no log here; remove it or choose another name");
  }
  const Profile profile = read_profile(invocation, source);
  write_version6(profile, log, types, warn);
  types.commit();
  log.commit();
  warn_of_caveats(profile);
}

struct Format {
  std::string_view name;
  void (*write)(const Invocation& invocation);
  std::array<std::string_view, 5> options;  // besides --format and --output
};

constexpr std::array<Format, 6> kFormats = {{
    {"massif", export_massif, {"threshold", "time-unit", "alloc-fn", "mine", "native"}},
    {"pprof", export_pprof, {"gc", "alloc-fn", "mine", "native"}},
    {"folded", export_folded, {"gc", "weight", "alloc-fn", "mine", "native"}},
    {"hprof", export_hprof, {"dump"}},
    {"prometheus", export_prometheus, {"interval", "limit", "alloc-fn", "mine"}},
    {"v6", export_version6, {}},
}};

int run_export(const Invocation& invocation) {
  const Format& format = choose("--format", invocation.value("format").value_or(""), kFormats);
  for (const Option& option : invocation.command().options) {
    const std::string_view name = option.name;
    if (invocation.has(name) && name != "format" && name != "output" &&
        std::ranges::count(format.options, name) == 0) {
      throw Error(fmt::format("--{} does not apply to --format {}", name, format.name));
    }
  }
  format.write(invocation);
  return kExitDone;
}

const CommandRegistration kExport({
    .name = "export",
    .topic = Topic::kShare,
    .summary = "a file for another tool: massif, pprof, folded, hprof, prometheus or v6",
    .operands = "[LOG | DUMP]",
    .description =
        "massif is the run over time, for ms_print and massif-visualizer. pprof is one "
        "moment, for 'go tool pprof', Pyroscope and Parca; so is folded, for "
        "flamegraph.pl and speedscope. hprof is a heap dump, for VisualVM and Eclipse "
        "MAT. prometheus is the latest figures and the verdict, for node_exporter's textfile "
        "collector. v6 is the classic heap-buddy's log, with its table of types in FILE.types.",
    .options = Options{{"format", "FORMAT", "massif, pprof, folded, hprof, prometheus or v6", 'f'},
                       kOutputOption,
                       {"gc", kGcOption.value, "pprof, folded: the run after that collection"},
                       {"weight", "KEY",
                        "folded: total, count, live or live-count (default: total bytes; with "
                        "--gc, live bytes)"},
                       {"threshold", "PERCENT", "massif: merge smaller branches (default: 1)"},
                       {"time-unit", "ms|B", "massif: time, or bytes allocated (default: ms)"},
                       {"native", nullptr, "massif, pprof, folded: the native heap"},
                       {"dump", "N|peak", "hprof: the log's dump number N (default: its latest)"},
                       {"limit", "N", "prometheus: how many types and causes (default: 10)"},
                       {"interval", "TIME", "prometheus: rewrite FILE this often, until stopped"}} +
               charging_options(),
    .examples = {"export out.log --format massif -o massif.out",
                 "export out.log --format pprof --gc peak -o heap.pb.gz",
                 "export out.log --format folded --weight live -o live.folded",
                 "export out.log --format hprof -o heap.hprof",
                 "export out.log --format prometheus --interval 1min -o app.prom"},
    .run = run_export,
});

}  // namespace
}  // namespace heapbuddy
