#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "libheapbuddy/model/profile.h"
#include "libheapbuddy/report/report.h"

namespace heapbuddy {

struct EventKindName {
  std::string_view name;
  std::string_view alias;
};

// Which of `kinds` a list such as "gc,resizes" names; all of them if it is empty. Throws an Error
// for a word that is none of them.
std::vector<bool> parse_event_kinds(std::span<const EventKindName> kinds, const std::string& list);

// The run in order, a row for each stretch of like events of the kinds in `only`. The fields total
// the whole run, whatever is shown.
Report events_report(const Profile& profile, const std::string& only = {}, size_t limit = SIZE_MAX);

}  // namespace heapbuddy
