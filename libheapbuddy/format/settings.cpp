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
constexpr double kMinSampledPercent = 0.1;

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
  const auto found = std::find(words.begin(), words.end(), ascii_lower(trimmed(value)));
  if (found == words.end()) refuse(name, value, "is not one of " + std::string(choices));
  return found - words.begin();
}

bool is_on(Text name, Text value) { return choose(name, value, "on|off") == 0; }

uint64_t positive_size(Text name, Text value) {
  const uint64_t bytes = parse_size(name, value);
  if (bytes == 0) refuse(name, value, "must be more than zero");
  return bytes;
}

Sampling sampling_of(Text name, Text value) {
  if (!trimmed(value).ends_with('%')) return Sampling::by_bytes(positive_size(name, value));
  const double percent = parse_percent(name, value);
  if (percent < kMinSampledPercent) refuse(name, value, "must be at least 0.1%");
  return Sampling::by_time(percent / 100);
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
    {"sample", "PERCENT|SIZE",
     "hear of allocations for that share of the time, such as 5%; or of one per SIZE bytes",
     [](Settings& to, Text name, Text value) { to.sampling = sampling_of(name, value); }},
    {"native", "on|off", "also record native memory, GC handles, threads and loaded code",
     [](Settings& to, Text name, Text value) { to.native = is_on(name, value); }},
    {"holders", "on|off", "log what holds the heap, now and then (default on)",
     [](Settings& to, Text name, Text value) { to.holders = is_on(name, value); }},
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
    {"format", "8|6", "6 writes the classic log and PATH.types",
     [](Settings& to, Text name, Text value) {
       to.format = choose(name, value, "8|6") == 0 ? kPackedVersion : 6;
     }},
    {"gclog", "stderr|stdout|FILE|off", "a line per collection, as it happens",
     [](Settings& to, Text name, Text value) { to.gclog = parse_gclog(name, value); }},
    {"trace", "alloc+move+free", "log each object's events; any subset",
     [](Settings& to, Text name, Text value) { to.traced = traced_events(name, value); }},
    {"collect-every", "TIME", "force a major collection this often",
     [](Settings& to, Text name, Text value) { to.collect_every = period(name, value); }},
    {"auto-collect", "on|off", "force a few short major collections where Mono makes none",
     [](Settings& to, Text name, Text value) { to.auto_collect = is_on(name, value); }},
    {"dump", "exit|peak|exit+peak|off", "dump the heap when the program exits, or near its largest",
     [](Settings& to, Text name, Text value) {
       to.dump_at_exit = to.dump_at_peak = false;
       if (ascii_lower(value) == "off") return;
       for (const Text moment : split(value, '+')) {
         const std::string word = ascii_lower(trimmed(moment));
         if (word != "exit" && word != "peak") {
           refuse(name, value, "is not one of exit|peak|exit+peak|off");
         }
         (word == "exit" ? to.dump_at_exit : to.dump_at_peak) = true;
       }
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

// Null if there is none.
const SettingKey* find_key(Text name) {
  const auto* const key = std::ranges::find(kKeys, ascii_lower(trimmed(name)), &SettingKey::name);
  return key != kKeys.end() ? key : nullptr;
}

Text first_part(Text text) { return trimmed(text.substr(0, text.find(','))); }

bool is_help(Text text) { return ascii_lower(first_part(text)) == "help"; }

bool starts_with_key(Text text) {
  const size_t equals = text.find('=');
  const Text name = trimmed(text.substr(0, equals));
  return is_help(text) ||
         (equals != Text::npos && !name.empty() &&
          ascii_lower(name).find_first_not_of("abcdefghijklmnopqrstuvwxyz-_") == Text::npos);
}

// A comma separates only where a key follows, so paths and values may hold commas.
size_t end_of_item(Text text) {
  for (size_t comma = text.find(','); comma != Text::npos; comma = text.find(',', comma + 1)) {
    const Text rest = text.substr(comma + 1);
    if (trimmed(rest).empty() || starts_with_key(rest) || find_key(first_part(rest)) != nullptr) {
      return comma;
    }
  }
  return text.size();
}

// A file's name may hold anything, so a key after the wrong separator would become part of it.
void refuse_misplaced_key(Text item) {
  for (size_t start = 0; (start = item.find_first_of(" ;:", start)) != Text::npos;) {
    const Text rest = item.substr(++start);
    if (const size_t equals = rest.find('='); equals != Text::npos) {
      if (const SettingKey* key = find_key(rest.substr(0, equals))) {
        throw Error("'" + std::string(item) + "': put a comma before " + key->name + "=");
      }
    }
  }
}

Text take_item(Text& text) {
  const size_t end = end_of_item(text);
  const Text item = trimmed(text.substr(0, end));
  text.remove_prefix(std::min(end + 1, text.size()));
  refuse_misplaced_key(item);
  return item;
}

void apply_item(Settings& settings, Text item) {
  if (is_help(item)) {
    settings.help = true;
    return;
  }
  const size_t equals = item.find('=');
  const Text name = trimmed(item.substr(0, equals));
  const SettingKey* const key = find_key(name);
  if (key == nullptr) {
    throw Error("unknown key '" + std::string(name) + "'; --profile=heap-buddy:help lists them");
  }
  if (equals == Text::npos) {
    throw Error(std::string(key->name) + " needs a value: " + key->name + "=" + key->value);
  }
  key->apply(settings, key->name, trimmed(item.substr(equals + 1)));
}

void refuse_what_version6_cannot_hold(const Settings& settings) {
  const char* key = settings.sampling      ? "sample"
                    : settings.traced != 0 ? "trace"
                    : settings.native      ? "native"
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

std::string parse_gclog(Text name, Text value) {
  const std::string word = ascii_lower(trimmed(value));
  if (word == "off") return "";
  if (word == "stderr" || word == "stdout") return word;
  const std::vector<Text> switches = split("|on|yes|no|true|false|none|0|1|2|-", '|');
  if (std::ranges::count(switches, word) != 0) {
    refuse(name, value, "is not stderr, stdout, off or a file; for a file, start with ./");
  }
  return std::string(trimmed(value));
}

Settings parse_settings(Text text, Settings settings) {
  if (!starts_with_key(text)) {
    if (const Text path = take_item(text); !path.empty()) settings.path = path;
  }
  settings.keys = text;
  while (!trimmed(text).empty()) apply_item(settings, take_item(text));
  if (settings.format == 6) refuse_what_version6_cannot_hold(settings);
  settings.holders = settings.holders && settings.format != 6;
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
