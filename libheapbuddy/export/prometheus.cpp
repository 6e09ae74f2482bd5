#include "libheapbuddy/export/prometheus.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "libheapbuddy/analysis/run/memory_parts.h"
#include "libheapbuddy/base/text.h"
#include "libheapbuddy/report/heap/holder_series.h"
#include "libheapbuddy/report/leaks/causes.h"

namespace heapbuddy {
namespace {

constexpr size_t kMaxLabelBytes = 300;

using Labels = std::vector<std::pair<std::string_view, std::string>>;

struct Sample {
  Labels labels;
  double value;
};

std::string escaped(std::string_view text) {
  std::string result;
  for (const char byte : printable(text)) {
    if (byte == '\\' || byte == '"') result += '\\';
    result += byte;
  }
  return result;
}

class MetricWriter {
 public:
  MetricWriter(const std::string& log, Output& output)
      : log_label_(fmt::format("log=\"{}\"", escaped(log))), output_(output) {}

  // A name that ends with _total is a counter. Prometheus refuses a series that comes twice, so
  // samples whose labels read the same are added up.
  void write(std::string_view name, std::string_view help, const std::vector<Sample>& samples) {
    if (samples.empty()) return;
    std::map<std::string, double> series;
    for (const auto& [labels, value] : samples) {
      std::string text = log_label_;
      for (const auto& [key, label] : labels) {
        text += fmt::format(",{}=\"{}{}\"", key, escaped(label.substr(0, kMaxLabelBytes)),
                            label.size() > kMaxLabelBytes ? "..." : "");
      }
      series[text] += value;
    }
    output_.write(fmt::format("# HELP heap_buddy_{0} {1}\n# TYPE heap_buddy_{0} {2}\n", name, help,
                              name.ends_with("_total") ? "counter" : "gauge"));
    for (const auto& [labels, value] : series) {
      output_.write(fmt::format("heap_buddy_{}{{{}}} {}\n", name, labels, value));
    }
  }

  void write_one(std::string_view name, std::string_view help, auto value) {
    write(name, help, {{{}, static_cast<double>(value)}});
  }

 private:
  std::string log_label_;
  Output& output_;
};

void write_state(MetricWriter& metrics, bool is_readable, bool is_recording) {
  metrics.write_one("log_readable", "Whether the log could be read.", is_readable);
  metrics.write_one("recording", "Whether a process is writing the log.", is_recording);
}

void write_run(MetricWriter& metrics, const Profile& profile) {
  write_state(metrics, true, profile.state == LogState::kRunning);
  if (const uint64_t start_us = profile.process.start_unix_us; start_us != 0) {
    metrics.write_one("start_time_seconds", "When the run began, in Unix time.",
                      static_cast<double>(start_us) / 1e6);
    metrics.write_one("last_record_time_seconds", "The moment of these figures, in Unix time.",
                      static_cast<double>(start_us + profile.time_us) / 1e6);
  }
  metrics.write_one("sample_bytes", "Unless 0, live bytes and objects are estimates.",
                    profile.process.sampling.bytes());
  if (const Sampling sampling = profile.process.sampling; sampling.is_by_time()) {
    metrics.write_one("sample_time_ratio", "If present, allocated and live figures are estimates.",
                      sampling.time_share());
  }
  if (profile.format.has_allocations) {
    metrics.write_one("allocated_bytes_total", "Managed bytes allocated.",
                      profile.usage.allocated_bytes);
    metrics.write_one("allocated_objects_total", "Managed objects allocated.",
                      profile.usage.allocated_objects);
  }
  if (profile.usage.heap_bytes != 0) {
    metrics.write_one("managed_heap_bytes", "What the collector holds for objects.",
                      profile.usage.heap_bytes);
  }
}

void write_collections(MetricWriter& metrics, const Profile& profile) {
  if (profile.format.is_classic() || !profile.format.has_collections) return;
  std::vector<Sample> counts;
  std::vector<Sample> pauses;
  for (const CollectionKind kind : {CollectionKind::kMinor, CollectionKind::kMajor}) {
    const auto index = static_cast<size_t>(kind);
    const Labels labels = {{"kind", name_of(kind)}};
    counts.push_back({labels, static_cast<double>(profile.totals.collections[index])});
    pauses.push_back({labels, static_cast<double>(profile.totals.pause_ns[index]) / 1e9});
  }
  metrics.write("collections_total", "Garbage collections.", counts);
  metrics.write("pause_seconds_total", "Time for which collections stopped the program.", pauses);
}

void write_memory(MetricWriter& metrics, const Profile& profile) {
  const std::vector<MemoryParts> moments = memory_over_time(profile);
  if (moments.empty()) return;
  const MemoryParts& now = moments.back();
  metrics.write_one("resident_bytes", "The process's RSS.", now.rss_bytes);
  metrics.write_one("peak_resident_bytes", "The highest RSS so far.", peak_rss_of(profile));
  std::vector<Sample> parts = {
      {{{"part", "unexplained"}}, static_cast<double>(now.unexplained_bytes)}};
  for (const auto& [name, bytes] : now.parts) {
    parts.push_back({{{"part", name}}, static_cast<double>(bytes)});
  }
  metrics.write("part_bytes", "The parts of RSS, which add up to it.", parts);
}

void write_types(MetricWriter& metrics, const Profile& profile, size_t limit) {
  std::vector<TypeTableRow> rows = profile.type_table;
  std::erase_if(rows, [](const TypeTableRow& row) { return row.live_bytes == 0; });
  std::ranges::stable_sort(rows, std::greater(), &TypeTableRow::live_bytes);
  rows.resize(std::min(rows.size(), limit));
  std::vector<Sample> bytes;
  std::vector<Sample> objects;
  for (const TypeTableRow& row : rows) {
    const Labels labels = {{"type", std::string(profile.symbols.type_name(row.type))}};
    bytes.push_back({labels, static_cast<double>(row.live_bytes)});
    objects.push_back({labels, static_cast<double>(row.live_objects)});
  }
  metrics.write("type_live_bytes", "What the latest collection left of the largest types.", bytes);
  metrics.write("type_live_objects", "The same in objects.", objects);
}

void write_holders(MetricWriter& metrics, const Profile& profile, size_t limit) {
  if (profile.censuses.empty()) return;
  std::vector<Sample> bytes;
  std::vector<Sample> objects;
  for (const Value& row : largest_holders(profile, limit)) {
    const Labels labels = {{"holder", row["holder"].text()}};
    bytes.push_back({labels, row["bytes"].number()});
    objects.push_back({labels, row["objects"].number()});
  }
  const CensusHead& head = profile.censuses.back().head();
  metrics.write_one("census_time_seconds", "The moment of the latest holder census, in Unix time.",
                    static_cast<double>(profile.process.start_unix_us + head.time_us) / 1e6);
  metrics.write_one("reachable_bytes", "What that census found.", head.reachable.bytes);
  metrics.write("holder_bytes", "What its largest holders had of that.", bytes);
  metrics.write("holder_objects", "The same in objects.", objects);
}

std::string text_or_empty(const Value& value) { return value.is_null() ? "" : value.text(); }

// The innermost frame of the program's own, as "Method (File.cs:12)".
std::string site_of(const Value& cause) {
  const Value::List& frames = cause["own_frames"].list();
  if (frames.empty()) return "";
  const Value& frame = frames.front();
  const std::string file = text_or_empty(frame["file"]);
  return frame["readable_method"].text() +
         (frame["line"].is_null()
              ? ""
              : fmt::format(" ({}:{})", file.substr(file.find_last_of("/\\") + 1),
                            frame["line"].count()));
}

void write_diagnosis(MetricWriter& metrics, const Value& diagnosis) {
  std::vector<Sample> verdicts;
  for (const std::string verdict : {"leak", "none", "unknown"}) {
    verdicts.push_back({{{"verdict", verdict}}, verdict == diagnosis["verdict"].text() ? 1. : 0.});
  }
  metrics.write("verdict", "1 for the verdict of 'heap-buddy leaks'.", verdicts);
  metrics.write_one("causes", "How many causes of growth it finds.",
                    diagnosis["cause_count"].count());
  std::vector<Sample> growths;
  for (const Value& cause : diagnosis["causes"].list()) {
    growths.push_back({{{"id", cause["id"].text()},
                        {"owner", cause["owner"].text()},
                        {"kind", cause["kind"].text()},
                        {"type", cause["type"].text()},
                        {"held_by", text_or_empty(cause["held_by"])},
                        {"site", site_of(cause)}},
                       cause["growth_bytes"].number()});
  }
  metrics.write("cause_growth_bytes", "What each of the strongest causes has added.", growths);
}

}  // namespace

void write_prometheus(const Profile& profile, const Diagnosis& diagnosis, const Charging& charging,
                      size_t limit, Output& output) {
  MetricWriter metrics(profile.path, output);
  write_run(metrics, profile);
  write_collections(metrics, profile);
  if (!profile.format.is_mlpd) write_memory(metrics, profile);
  if (profile.format.has_live()) write_types(metrics, profile, limit);
  write_holders(metrics, profile, limit);
  write_diagnosis(metrics, diagnosis_members(profile, diagnosis, charging, limit));
}

void write_prometheus_without_log(const std::string& path, Output& output) {
  MetricWriter metrics(path, output);
  write_state(metrics, false, false);
}

}  // namespace heapbuddy
