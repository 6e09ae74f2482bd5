#include <algorithm>
#include <array>

#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/settings.h"
#include "tests/fuzz/harness.h"

namespace heapbuddy::fuzz {
namespace {

// Most options are parsed by their command, so it has to run. Those that start programs, signal
// them, wait for keys or write files do not.
bool is_harmless(const Invocation& invocation) {
  constexpr std::array<std::string_view, 19> kReadOnly = {
      "summary", "history", "types", "backtraces", "records", "graph",  "tree",
      "gcstats", "events",  "leaks", "diff",       "check",   "export", "retained",
      "why",     "inspect", "waste", "churn",      "tests"};
  return std::ranges::count(kReadOnly, invocation.command().name) != 0 && !invocation.has("output");
}

void parse_everywhere(std::string_view text) {
  is_accepted([&] { parse_size("size", text); });
  is_accepted([&] { parse_duration("duration", text); });
  is_accepted([&] { parse_count("count", text); });
  is_accepted([&] { parse_percent("percent", text); });
  is_accepted([&] { expand_path(parse_settings(text).path, Process{}); });
  // Without a slash, no word names a file outside the fuzzer's own folder.
  if (text.find('/') != std::string_view::npos) return;
  is_accepted([&] {
    const Invocation invocation = parse_command_line(words_of(text));
    if (is_harmless(invocation)) invocation.command().run(invocation);
  });
}

}  // namespace
}  // namespace heapbuddy::fuzz

// The analyzer's command line, quantities, and the module's settings.
extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  heapbuddy::fuzz::parse_everywhere(heapbuddy::text_of({data, size}));
  return 0;
}
