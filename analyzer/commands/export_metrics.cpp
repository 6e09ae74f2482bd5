#include "analyzer/commands/export_metrics.h"

#include <sys/stat.h>

#include <algorithm>
#include <chrono>
#include <optional>
#include <string>
#include <thread>
#include <utility>

#include "analyzer/cli/reporting.h"
#include "analyzer/terminal/messages.h"
#include "libheapbuddy/analysis/leaks/diagnose.h"
#include "libheapbuddy/base/error.h"
#include "libheapbuddy/base/quantities.h"
#include "libheapbuddy/export/prometheus.h"
#include "libheapbuddy/model/caveats.h"
#include "libheapbuddy/model/moments.h"

namespace heapbuddy {
namespace {

using namespace std::chrono_literals;
using Clock = std::chrono::steady_clock;

constexpr size_t kDefaultLimit = 10;
constexpr size_t kMaxLimit = 1000;

// Beside a server, the export must take neither much memory nor a processor. A larger dump is left
// to `leaks`, and after each reading it waits this many times as long as that took.
constexpr uint64_t kMaxDumpBytes = 64 << 20;
constexpr int kRestPerReading = 9;

struct Reading {
  Profile profile;
  Diagnosis diagnosis;
};

Reading read(const std::string& path, const DiagnosisOptions& options) {
  LiveHistory history;
  Profile profile = load_profile(path, {}, &history);
  Diagnosis diagnosis = diagnose(profile, history, options);
  return {std::move(profile), std::move(diagnosis)};
}

// node_exporter runs as another user, and metrics have names but no contents of objects.
void commit_for_all_to_read(Output& output) {
  const mode_t mask = umask(0);
  umask(mask);
  if (output.is_new_file()) fchmod(output.descriptor(), DEFFILEMODE & ~mask);
  output.commit();
}

// The log is opened anew each time, so it may be thinned, missing or another run's by then.
[[noreturn]] void keep_exporting(const Invocation& invocation, std::chrono::nanoseconds interval,
                                 const Charging& charging, size_t limit) {
  const std::string path = log_path(invocation);
  for (std::string latest_failure;;) {
    const Clock::time_point start = Clock::now();
    Output output = open_output(invocation);
    if (!output.is_new_file()) throw Error("--interval needs -o FILE, an ordinary file to rewrite");
    std::optional<Reading> reading;
    try {
      reading = read(path, {.charging = charging, .max_dump_bytes = kMaxDumpBytes});
      latest_failure.clear();
    } catch (const Error& error) {
      if (std::exchange(latest_failure, error.what()) != error.what()) warn(error.what());
    }
    reading ? write_prometheus(reading->profile, reading->diagnosis, charging, limit, output)
            : write_prometheus_without_log(path, output);
    commit_for_all_to_read(output);
    reading.reset();
    std::this_thread::sleep_until(
        start +
        std::max<Clock::duration>(interval, (kRestPerReading + 1) * (Clock::now() - start)));
  }
}

}  // namespace

void export_prometheus(const Invocation& invocation) {
  const Charging charging = charging_of(invocation);
  const size_t limit = invocation.count("limit", 1, kMaxLimit).value_or(kDefaultLimit);
  if (const auto interval = invocation.parsed("interval", parse_duration)) {
    if (*interval < 100ms || *interval > 24h) throw Error("--interval must be from 100ms to 24h");
    keep_exporting(invocation, *interval, charging, limit);
  }
  Output output = open_output(invocation);
  const auto [profile, diagnosis] = read(log_path(invocation), {.charging = charging});
  write_prometheus(profile, diagnosis, charging, limit, output);
  commit_for_all_to_read(output);
  for (const std::string& caveat : caveats_of(profile)) warn(caveat);
}

}  // namespace heapbuddy
