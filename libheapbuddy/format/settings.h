#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "libheapbuddy/format/header.h"
#include "libheapbuddy/format/records.h"
#include "libheapbuddy/format/sampling.h"

namespace heapbuddy {

constexpr const char* kDefaultLog = "outfile";

enum class Unwinding { kFast, kRuntime, kVerify };

// What follows `--profile=heap-buddy:`. A zero size or time means "off".
struct Settings {
  std::string path = kDefaultLog;  // with %p and %t still in it
  std::string keys;                // as they were typed
  uint32_t depth = 64;
  uint32_t max_contexts = 500'000;
  Sampling sampling;
  Unwinding unwinding = Unwinding::kFast;
  bool lines = true;
  uint32_t format = kPackedVersion;
  std::string gclog;
  uint32_t traced = 0;  // bits of Process::traced
  std::chrono::nanoseconds collect_every{};
  bool native = false;
  bool holders = true;
  bool auto_collect = false;
  bool dump_at_exit = false;
  bool dump_at_peak = false;
  std::chrono::nanoseconds dump_every{};
  uint64_t dump_above_bytes = 0;
  uint64_t dump_content_bytes = UINT64_MAX;  // the most that a dump keeps of one object
  std::optional<uint64_t> kept_dumps;        // the latest ones, besides the first
  uint64_t max_log_bytes = 0;
  bool quiet = false;
  bool help = false;
};

// A key is declared once, for the module, for `heap-buddy run` and for the help of both.
struct SettingKey {
  const char* name;
  const char* value;
  const char* help;
  void (*apply)(Settings& settings, std::string_view name, std::string_view value);
};

std::span<const SettingKey> setting_keys();

// Applies "PATH,key=value,...", where each part is optional, to `settings`. The case of keys and
// words, and the spaces around any part, do not matter. Throws an Error.
Settings parse_settings(std::string_view text, Settings settings = {});

// "stderr", "stdout", a path, or nothing for off. Throws an Error that starts with `name`.
std::string parse_gclog(std::string_view name, std::string_view value);

// Replaces %p with the pid, %t with the start time in UTC, and %% with %.
std::string expand_path(std::string_view pattern, const Process& process);

}  // namespace heapbuddy
