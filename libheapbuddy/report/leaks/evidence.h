#pragma once

#include <string>
#include <vector>

#include "libheapbuddy/analysis/leaks/causes/cause.h"

// What was seen of one structure, in words. Nothing here is inferred from its shape.
namespace heapbuddy {

std::string format_us(double microseconds);

// How it behaved, as a clause: "stopped growing at 2.1 s". May be empty.
std::string behaviour_of(const Cause& cause);

// Sentences: its size over time, whether members left, were disposed or expire.
std::vector<std::string> evidence_for(const Cause& cause);

// For unproven growth, how long a run would settle it; 0 if length alone would not.
double settling_time_us(const Cause& cause);

}  // namespace heapbuddy
