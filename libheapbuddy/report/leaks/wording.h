#pragma once

#include <string>

#include "libheapbuddy/analysis/leaks/causes/diagnosis.h"

namespace heapbuddy {

// The sentences of a Diagnosis, which text, JSON, `top` and the page share.

const char* name_of(LeakVerdict verdict);
const char* name_of(CauseKind kind);
const char* name_of(Shape shape);

// "4,000 Session", "800 undisposed Bitmap"
std::string subject_of(const Cause& cause);

// "4,000 Session in Sessions.open[*]"
std::string subject_and_holder(const Cause& cause);

// "Leak: 2 causes, +14.1 MB in 4.0 s."
std::string headline_of(const Profile& profile, const Diagnosis& diagnosis);

// What the verdict rests on, or why there is none.
std::string evidence_of(const Profile& profile, const Diagnosis& diagnosis);

// What to record for a verdict, or for the holders. Empty if nothing is missing.
std::string next_step_of(const Profile& profile, const Diagnosis& diagnosis);

std::string advice_for(const Cause& cause);

}  // namespace heapbuddy
