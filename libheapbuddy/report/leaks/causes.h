#pragma once

#include "libheapbuddy/analysis/leaks/diagnosis.h"
#include "libheapbuddy/report/value.h"

namespace heapbuddy {

// A cause lists at most this many of its sites.
constexpr size_t kMaxSitesOfCause = 50;

// One of the "causes" of `leaks`. The value holds no reference to its arguments.
Value cause_value(const Profile& profile, const Cause& cause, const Charging& charging);

// The verdict with its sentences, and the lists of causes, of what may be one, and of what is none.
Value::Object diagnosis_members(const Profile& profile, const Diagnosis& diagnosis,
                                const Charging& charging, size_t limit = SIZE_MAX);

}  // namespace heapbuddy
