#pragma once

#include <array>
#include <optional>

#include "libheapbuddy/format/records.h"

namespace heapbuddy {

// The columns of the GC table, declared once for `gcstats` and for the module's gclog.

struct Cost {
  enum class Kind { kTime, kPhaseTime, kBytes, kCount };

  const char* key;    // in JSON and in gclog's heading
  const char* title;  // in `gcstats`; empty for a cost that only its JSON and CSV have
  Kind kind;

  // Times are read in nanoseconds, and shown in milliseconds.
  bool is_time() const { return kind == Kind::kTime || kind == Kind::kPhaseTime; }
};

// In JSON, the phases are the members of one object with this key.
constexpr const char* kPhasesKey = "phases_ms";

// Calls `visit(cost, figure...)` for each column in order, with that figure of each collection. A
// figure is an integer, or an optional one where a collector may not report it.
template <class Visit, class... Collections>
void for_each_cost(Visit visit, Collections&... collections) {
  using enum Cost::Kind;
  constexpr std::array<const char*, kPhaseNames.size()> kPhaseTitles = {
      "Wait", "Pin", "Remset", "Roots", "Mark", "Sweep", "Restart"};
  visit(Cost{"pause_ms", "Pause", kTime}, collections.pause_ns...);
  for (size_t phase = 0; phase < kPhaseNames.size(); ++phase) {
    visit(Cost{kPhaseNames[phase], kPhaseTitles[phase], kPhaseTime},
          collections.phases_ns[phase]...);
  }
  visit(Cost{"profiler_ms", "Profiler", kTime}, collections.profiler_ns...);
  visit(Cost{"heap_gained_bytes", "Gained", kBytes}, collections.heap_gained_bytes...);
  visit(Cost{"heap_released_bytes", "Released", kBytes}, collections.heap_released_bytes...);
  visit(Cost{"freed_objects", "", kCount}, collections.freed_objects...);
  visit(Cost{"freed_bytes", "Freed", kBytes}, collections.freed_bytes...);
  visit(Cost{"promoted_bytes", "Promoted", kBytes}, collections.promoted_bytes...);
  visit(Cost{"pinned_objects", "Pinned", kCount}, collections.pinned_objects...);
}

// Adds a collection to a TOTAL row. A figure that no collection reported stays empty.
inline void add_costs(Collection& total, const Collection& more) {
  for_each_cost(
      [](const Cost& /*cost*/, auto& sum, std::optional<uint64_t> part) {
        if (part) sum = std::optional<uint64_t>(sum).value_or(0) + *part;
      },
      total, more);
}

}  // namespace heapbuddy
