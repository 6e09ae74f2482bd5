#include "libheapbuddy/format/settings.h"

#include <algorithm>
#include <array>
#include <ctime>
#include <vector>

#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/format/limits.h"
#include "libheapbuddy/format/records.h"

namespace heapbuddy {
namespace {

using Text = std::string_view;

constexpr uint64_t kMinLogCapBytes = 32 << 10;

[[noreturn]] void refuse(Text name, Text value, const std::string& cause) {
  throw Error(std::string(name) + ": '" + std::string(value) + "' " + cause);
}

std::vector<Text> split(Text text, char separator) {
  std::vector<Text> parts;
  for (size_t end = 0; (end = text.find(separator)) != Text::npos; text.remove_prefix(end + 1)) {
    parts.push_back(text.substr(0, end));
  }
  parts.push_back(text);
  return parts;
}

// The position of `value` among `choices`, which are separated by bars.
size_t choose(Text name, Text value, Text choices) {
  const std::vector<Text> words = split(choices, '|');
  const auto found = std::find(words.begin(), words.end(), ascii_lower(value));
  if (found == words.end()) refuse(name, value, "is not one of " + std::string(choices));
  return found - words.begin();
}

bool is_on(Text name, Text value) { return choose(name, value, "on|off") == 0; }

uint64_t positive_size(Text name, Text value) {
  const uint64_t bytes = parse_size(name, value);
  if (bytes == 0) refuse(name, value, "must be more than zero");
  return bytes;
}

std::chrono::nanoseconds period(Text name, Text value) {
  const std::chrono::nanoseconds time = parse_duration(name, value);
  if (time < std::chrono::milliseconds(1)) refuse(name, value, "must be at least 1ms");
  if (time > std::chrono::days(365)) refuse(name, value, "must be at most 365d");
  return time;
}

uint32_t traced_events(Text name, Text value) {
  constexpr std::array kBits = {kTraceAllocations, kTraceMoves, kTraceDeaths};
  uint32_t traced = 0;
  for (const Text kind : split(value, '+')) traced |= kBits[choose(name, kind, "alloc|move|free")];
  return traced;
}

constexpr auto kKeys = std::to_array<SettingKey>({
    {"depth", "N", "frames kept of each backtrace (default 64)",
     [](Settings& to, Text name, Text value) {
       to.depth = parse_count(name, value, 0, kMaxStackDepth);
     }},
    {"sample", "SIZE", "record one allocation per SIZE bytes, such as 512k",
     [](Settings& to, Text name, Text value) { to.sample_bytes = positive_size(name, value); }},
    {"native", "on|off", "also record native memory, GC handles, threads and loaded code",
     [](Settings& to, Text name, Text value) { to.native = is_on(name, value); }},
    {"max-contexts", "N", "cap on (type, backtrace) pairs (default 500000)",
     [](Settings& to, Text name, Text value) {
       to.max_contexts = parse_count(name, value, 1, kMaxContextCap);
     }},
    {"unwind", "fast|runtime|verify", "how stacks are taken; verify compares both ways",
     [](Settings& to, Text name, Text value) {
       to.unwinding = static_cast<Unwinding>(choose(name, value, "fast|runtime|verify"));
     }},
    {"lines", "on|off", "load .mdb and .pdb files for file and line (default on)",
     [](Settings& to, Text name, Text value) { to.lines = is_on(name, value); }},
    {"max-size", "SIZE", "keep the log under SIZE for ever, by thinning old detail",
     [](Settings& to, Text name, Text value) {
       to.max_log_bytes = parse_size(name, value);
       if (to.max_log_bytes < kMinLogCapBytes) {
         refuse(name, value,
                "is too small for any run's names; give at least 32k, and 64M for a server");
       }
     }},
    {"format", "8|7|6", "7 is not compressed; 6 writes the classic log and PATH.types",
     [](Settings& to, Text name, Text value) {
       to.format = kPackedVersion - choose(name, value, "8|7|6");
     }},
    {"gclog", "stderr|stdout|FILE", "a line per collection, as it happens",
     [](Settings& to, Text name, Text value) {
       if (value.empty()) refuse(name, value, "is not stderr, stdout or a file");
       to.gclog = value;
     }},
    {"trace", "alloc+move+free", "log each object's events; any subset",
     [](Settings& to, Text name, Text value) { to.traced = traced_events(name, value); }},
    {"collect-every", "TIME", "force a major collection this often",
     [](Settings& to, Text name, Text value) { to.collect_every = period(name, value); }},
    {"auto-collect", "on|off", "force a few short major collections where Mono makes none",
     [](Settings& to, Text name, Text value) { to.auto_collect = is_on(name, value); }},
    {"dump", "exit|peak|exit+peak|off", "dump the heap when the program exits, or near its largest",
     [](Settings& to, Text name, Text value) {
       const size_t choice = choose(name, ascii_lower(value) == "peak+exit" ? "exit+peak" : value,
                                    "exit|peak|exit+peak|off");
       to.dump_at_exit = choice == 0 || choice == 2;
       to.dump_at_peak = choice == 1 || choice == 2;
     }},
    {"dump-every", "TIME", "dump the heap this often",
     [](Settings& to, Text name, Text value) { to.dump_every = period(name, value); }},
    {"dump-above", "SIZE", "dump the heap when this much is live",
     [](Settings& to, Text name, Text value) { to.dump_above_bytes = positive_size(name, value); }},
    {"keep-dumps", "N", "delete dumps but for the run's first and the latest N",
     [](Settings& to, Text name, Text value) { to.kept_dumps = parse_count(name, value, 1); }},
    {"contents", "on|off|SIZE",
     "field values, strings and arrays in dumps; SIZE caps each object's",
     [](Settings& to, Text name, Text value) {
       const bool is_size = value.find_first_of("0123456789") != Text::npos;
       to.dump_content_bytes = is_size              ? parse_size(name, value)
                               : is_on(name, value) ? UINT64_MAX
                                                    : 0;
     }},
    {"quiet", "on|off", "on: no start-up line on stderr",
     [](Settings& to, Text name, Text value) { to.quiet = is_on(name, value); }},
});

bool starts_with_key(Text text) {
  const size_t end =
      text.find_first_not_of("abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ-_");
  return text.substr(0, text.find(',')) == "help" ||
         (end != 0 && end != Text::npos && text[end] == '=');
}

// A comma separates only where a key follows, so paths and values may hold commas.
size_t end_of_item(Text text) {
  size_t comma = text.find(',');
  while (comma != Text::npos && !starts_with_key(text.substr(comma + 1))) {
    comma = text.find(',', comma + 1);
  }
  return std::min(comma, text.size());
}

Text take_item(Text& text) {
  const Text item = text.substr(0, end_of_item(text));
  text.remove_prefix(std::min(item.size() + 1, text.size()));
  return item;
}

void apply_item(Settings& settings, Text item) {
  if (item == "help") {
    settings.help = true;
    return;
  }
  const Text name = item.substr(0, item.find('='));
  const auto key = std::find_if(kKeys.begin(), kKeys.end(),
                                [&](const SettingKey& known) { return name == known.name; });
  if (key == kKeys.end()) {
    throw Error("unknown key '" + std::string(name) + "'; --profile=heap-buddy:help lists them");
  }
  key->apply(settings, name, item.substr(name.size() + 1));
}

void refuse_what_version6_cannot_hold(const Settings& settings) {
  const char* key = settings.sample_bytes != 0 ? "sample"
                    : settings.traced != 0     ? "trace"
                    : settings.native          ? "native"
                    : settings.dump_every.count() != 0 || settings.dump_above_bytes != 0 ||
                            settings.dump_at_exit || settings.dump_at_peak
                        ? "dump"
                        : nullptr;
  if (key != nullptr) {
    throw Error(std::string("format=6 has no place for what ") + key + "= records");
  }
}

}  // namespace

std::span<const SettingKey> setting_keys() { return kKeys; }

Settings parse_settings(Text text) {
  Settings settings;
  if (!starts_with_key(text)) {
    if (const Text path = take_item(text); !path.empty()) settings.path = path;
  }
  settings.keys = text;
  while (!text.empty()) apply_item(settings, take_item(text));
  if (settings.format == 6) refuse_what_version6_cannot_hold(settings);
  if (settings.max_log_bytes != 0 && settings.format != kPackedVersion) {
    throw Error("max-size needs format=8, as no other can be thinned");
  }
  return settings;
}

std::string expand_path(Text pattern, const Process& process) {
  const auto seconds = static_cast<time_t>(process.start_unix_us / 1'000'000);
  std::tm utc{};
  std::array<char, 32> time{};
  if (gmtime_r(&seconds, &utc) != nullptr) {
    strftime(time.data(), time.size(), "%Y%m%d-%H%M%S", &utc);
  }

  std::string path;
  for (size_t i = 0; i < pattern.size(); ++i) {
    const Text pair = pattern.substr(i, 2);
    if (pair == "%p" || pair == "%t" || pair == "%%") {
      path += pair == "%p" ? std::to_string(process.pid) : pair == "%t" ? time.data() : "%";
      ++i;
    } else {
      path += pattern[i];
    }
  }
  return path;
}

}  // namespace heapbuddy
