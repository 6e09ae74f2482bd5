#pragma once

#include <string>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"
#include "libheapbuddy/analysis/run/sites.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// A cause lists at most this many of its sites.
constexpr size_t kMaxSitesOfCause = 50;

// One of the "causes" of `leaks`. The value holds no reference to its arguments.
Value cause_value(const Profile& profile, const Cause& cause, const Charging& charging);

// The verdict with its sentences, and the lists of causes, of what may be one, and of what is none.
Value::Object diagnosis_members(const Profile& profile, const Diagnosis& diagnosis,
                                const Charging& charging, size_t limit = SIZE_MAX);

struct VerdictText {
  std::string headline;
  std::string evidence;
  std::string next_step;  // may be empty
};

// The same with other sentences than a log's.
Value::Object diagnosis_members(const Profile& profile, const Diagnosis& diagnosis,
                                const VerdictText& text, const Charging& charging, size_t limit);

}  // namespace heapbuddy
