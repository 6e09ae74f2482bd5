#pragma once

#include <cstddef>
#include <string>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/base/output.h"
#include "libheapbuddy/model/profile.h"

namespace heapbuddy {

// The run's latest figures in Prometheus's text format, with at most `limit` types and causes. Each
// has the log's path as a label, so that several files can lie in one folder of node_exporter.
void write_prometheus(const Profile& profile, const Diagnosis& diagnosis, const Charging& charging,
                      size_t limit, Output& output);

// What takes their place while the log cannot be read, so that old figures do not pass for new.
void write_prometheus_without_log(const std::string& path, Output& output);

}  // namespace heapbuddy
